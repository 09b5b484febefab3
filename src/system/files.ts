// File system calls that several parts need. Paths are absolute and have forward slashes.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { isSystemError } from './errors';
import { slashed } from './paths';

/** Gives nothing if the path leads nowhere. Any other failure is thrown. */
export function ifThere<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    const { code = '' } = error as NodeJS.ErrnoException;
    if (['ENOENT', 'ENOTDIR', 'ELOOP', 'ENAMETOOLONG'].includes(code)) return undefined;
    throw error;
  }
}

/** Of a link itself, not of what it points at. */
export function statOf(file: string): fs.Stats | undefined {
  return ifThere(() => fs.lstatSync(file, { throwIfNoEntry: false }));
}

/** Whether the system refused access. */
export function isForbidden(error: unknown): boolean {
  return isSystemError(error) && (error.code === 'EACCES' || error.code === 'EPERM');
}

/** A path through a folder that we may not enter leads nowhere, as it does for a task. */
export function realPathOf(file: string): string | undefined {
  try {
    return ifThere(() => slashed(fs.realpathSync.native(file)));
  } catch (error) {
    if (isForbidden(error)) return undefined;
    throw error;
  }
}

export function entriesOf(folder: string): fs.Dirent[] {
  return ifThere(() => fs.readdirSync(folder, { withFileTypes: true })) ?? [];
}

export function readText(file: string, encoding: BufferEncoding = 'utf8'): string | undefined {
  return ifThere(() => fs.readFileSync(file, encoding));
}

export function removeFile(file: string): void {
  ifThere(() => fs.unlinkSync(file));
}

export function withFile<T>(file: string, flags: string, use: (descriptor: number) => T): T {
  const descriptor = fs.openSync(file, flags);
  try {
    return use(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Nobody ever sees half of the file. */
export function writeAtomically(file: string, content: string | Uint8Array, mode?: number): void {
  const draft = `${file}.${randomUUID()}.tmp`;
  fs.mkdirSync(path.dirname(file), { recursive: true });
  try {
    fs.writeFileSync(draft, content, { flag: 'wx', mode });
    fs.renameSync(draft, file);
  } catch (error) {
    removeFile(draft);
    throw error;
  }
}
