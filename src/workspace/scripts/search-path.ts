// PATH, whose name has any case on Windows.

import type { Variables } from '../../system/variables';

function pathNames(env: Variables, platform: NodeJS.Platform): string[] {
  return platform === 'win32' ? Object.keys(env).filter((name) => name.toUpperCase() === 'PATH') : ['PATH'];
}

export function prependPath(
  env: Variables,
  folders: readonly string[],
  platform = process.platform,
): Variables {
  const names = pathNames(env, platform);
  const [kept = 'PATH', ...others] = names;
  const present = names.flatMap((name) => env[name] || []);
  const result = { ...env, [kept]: [...folders, ...present].join(platform === 'win32' ? ';' : ':') };
  for (const name of others) Reflect.deleteProperty(result, name);
  return result;
}
