// PATH, whose name has any case on Windows.

import type { Variables } from '../graph/model';

function pathNames(env: Variables, platform: NodeJS.Platform): string[] {
  return platform === 'win32' ? Object.keys(env).filter((name) => name.toUpperCase() === 'PATH') : ['PATH'];
}

function foldersOf(env: Variables, platform: NodeJS.Platform): string[] {
  return pathNames(env, platform).flatMap((name) =>
    env[name] ? env[name].split(delimiterOf(platform)) : [],
  );
}

function delimiterOf(platform: NodeJS.Platform): string {
  return platform === 'win32' ? ';' : ':';
}

export function prependPath(
  env: Variables,
  folders: readonly string[],
  platform = process.platform,
): Variables {
  const [kept = 'PATH', ...others] = pathNames(env, platform);
  const result = { ...env, [kept]: [...folders, ...foldersOf(env, platform)].join(delimiterOf(platform)) };
  for (const name of others) Reflect.deleteProperty(result, name);
  return result;
}
