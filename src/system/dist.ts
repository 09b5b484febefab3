import fs from 'node:fs';
import path from 'node:path';

/** The entry of another bundle in dist/, beside the one that this process started from. */
export function entryInDist(name: 'cache' | 'transfers'): string {
  return path.join(fs.realpathSync(process.argv[1] ?? ''), '../..', name, 'index.js');
}
