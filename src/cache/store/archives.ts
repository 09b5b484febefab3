// The files in which a secret cannot be found, because they are compressed.
import fs from 'node:fs';
import { withFile } from '../../system/files';
import type { Span } from '../files/span';
import type { TaskResult } from './model';

/** The first bytes of zip, gzip, zstd, xz, bzip2, lz4, 7z, rar, rpm, xar and deb, in hexadecimal. */
const SIGNATURE =
  /^(504b0304|1f8b|28b52ffd|fd377a585a|425a683|04224d18|377abcaf|52617221|edabeedb|78617221|213c617263683e0a646562)/;
const SIGNATURE_BYTES = 11;
/** Brotli, disk images and a zip with a script before it start with nothing to know them by. */
const NAME = /\.(br|dmg|zip|jar|war|pyz|pex)$/;

export function holdsArchive({ files }: TaskResult, bundle: Span): boolean {
  if (files.some(({ name }) => NAME.test(name))) return true;
  if (bundle.size === 0) return false;
  const head = Buffer.alloc(SIGNATURE_BYTES);
  let end = bundle.offset;
  return withFile(bundle.file, 'r', (descriptor) =>
    files.some(({ size }) => {
      const length = fs.readSync(descriptor, head, 0, Math.min(size, head.length), end);
      end += size;
      return SIGNATURE.test(head.toString('hex', 0, length));
    }),
  );
}
