// The tools that dagrun is measured against.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

/** These come from npm. Any other peer is looked for on PATH. */
const VERSIONS = { nx: '24.2.1', pnpm: '12.31.0', turbo: '2.11.20', wireit: '0.15.0' };

/** Downloads are kept here between runs. Deleting it is safe. */
export const DOWNLOADS = path.join(os.homedir(), '.cache', 'dagrun-bench');

/** The `node_modules` folder that holds an npm peer, apart from the others. */
export function peerModules(name) {
  return path.join(DOWNLOADS, `${name}@${VERSIONS[name]}`, 'node_modules');
}

/** The path of a peer's program, or undefined if it is absent. */
export function peer(name) {
  const folders =
    name in VERSIONS ? [path.join(peerModules(name), '.bin')] : process.env.PATH.split(path.delimiter);
  return folders.map((folder) => path.join(folder, name)).find((file) => fs.existsSync(file));
}

export function installPeer(name) {
  if (!(name in VERSIONS) || peer(name)) return;
  const prefix = path.dirname(peerModules(name));
  execFileSync('npm', ['install', '--prefix', prefix, `${name}@${VERSIONS[name]}`], {
    stdio: ['ignore', 2, 2],
  });
}
