// The `github` and `runner` contexts of expressions, rebuilt from what the runner puts in the environment.
import type { LoadOptions } from '../graph/load';
import type { Variables } from '../system/variables';
import { readPayload } from './payload';

const SYSTEMS: Partial<Record<NodeJS.Platform, string>> = {
  linux: 'Linux',
  darwin: 'macOS',
  win32: 'Windows',
};

export function contextsOf(env: Variables): ReturnType<LoadOptions['contexts']> {
  const under = (prefix: string): Variables =>
    Object.fromEntries(
      Object.entries(env)
        .filter(([name]) => name.startsWith(prefix) && name !== 'GITHUB_TOKEN')
        .map(([name, value]) => [name.slice(prefix.length).toLowerCase(), value]),
    );
  return {
    github: {
      ...under('GITHUB_'),
      event: readPayload(env),
      ref_protected: env.GITHUB_REF_PROTECTED === 'true',
    },
    runner: { os: SYSTEMS[process.platform], arch: process.arch.toUpperCase(), ...under('RUNNER_') },
  };
}
