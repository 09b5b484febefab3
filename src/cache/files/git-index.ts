// What git's index says of the working tree.
import { statOf } from '../../system/files';
import { git } from '../../system/git';
import { withStamp } from './hashes';
import { PIECE_BYTES } from './span';

const INDEX_ENTRY =
  /(\w) 100\d+ ([\da-f]{40}) 0\t([^\0]+)\0\s+ctime: (\d+):(\d+)\s+mtime: (\d+):(\d+)\s+dev: \d+\s+ino: (\d+)[^]*?size: (\d+)/g;
const TREE_ENTRY = /(?:^|\0)\d+ blob (\w+) +(\d+)\t/g;

/** In bytes, for about a hundred files. Fewer are read sooner than git can be asked. */
const SMALLEST_INDEX = 10_000;

function milliseconds(seconds = '', nanoseconds = ''): number {
  return Number(seconds) * 1e3 + Number(nanoseconds) / 1e6;
}

/**
 * The hashes that the index vouches for, which spare a fresh checkout the reading of its files. Each holds only
 * while its file has the very stamp that git saw.
 */
export async function indexedHashes(
  top: string,
  smallestIndex = SMALLEST_INDEX,
): Promise<Map<string, string>> {
  const hashes = new Map<string, string>();
  const { mtimeMs: indexedAtMs = 0, size: indexBytes = 0 } = statOf(`${top}/.git/index`) ?? {};
  // A sparse checkout may lack objects, which git would fetch just to tell their sizes.
  if (indexBytes < smallestIndex || statOf(`${top}/.git/info/sparse-checkout`)) return hashes;
  const [index, filtered, tree] = await Promise.all([
    git(top, ['ls-files', '-z', '--stage', '-v', '--debug']),
    git(top, ['ls-files', '-z', ':(exclude,attr:!filter !ident !working-tree-encoding)']),
    git(top, ['ls-tree', '-z', '-r', '--long', 'HEAD']),
  ]);
  if (!filtered.ok) return hashes;
  const converted = new Set(filtered.stdout.split('\0'));
  const sizes = new Map([...tree.stdout.matchAll(TREE_ENTRY)].map(([, hash, size]) => [hash, size]));

  for (const [, tag, hash = '', file = '', ...stamp] of index.stdout.matchAll(INDEX_ENTRY)) {
    const [ctime, ctimeNs, mtime, mtimeNs, ino, size] = stamp;
    const ctimeMs = milliseconds(ctime, ctimeNs);
    // Converted line ends show in the size. A file as new as the index may have been written again unnoticed.
    if (tag !== 'H' || converted.has(file) || sizes.get(hash) !== size || ctimeMs >= indexedAtMs) continue;
    const seen = { ctimeMs, mtimeMs: milliseconds(mtime, mtimeNs), ino: Number(ino), size: Number(size) };
    // Our hash of a larger file is not git's.
    if (seen.size <= PIECE_BYTES) hashes.set(`${top}/${file}`, withStamp(seen, hash));
  }
  return hashes;
}
