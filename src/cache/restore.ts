// Makes a task's outputs exactly those of an entry. Nothing on disk changes until the entry has been checked.
import fs from 'node:fs';
import { parentOf } from '../system/paths';
import { WINDOWS } from '../system/windows';
import { copySpan, statOf, withFile, withOpen, writeAtomically, type Span } from './disk';
import type { Entry, OutputFile } from './entry';
import { hashSpan } from './hashes';
import type { Found, Outputs } from './outputs';

/** How the disk differs from an entry. */
export interface Changes {
  readonly entry: Entry;
  readonly found: readonly Found[];
  readonly removals: readonly Found[];
  readonly writes: readonly OutputFile[];
}

export function changesFor(outputs: Outputs, found: readonly Found[], entry: Entry): Changes {
  const writes = new Map(entry.files.map((file) => [file.name, file]));
  const removals: Found[] = [];
  for (const present of found) {
    const wanted = writes.get(outputs.nameOf(present.file));
    const now =
      wanted?.size === present.stats.size || !present.stats.isFile() ? outputs.describe(present) : undefined;
    const same = wanted && now?.type === wanted.type && now.content === wanted.content;
    if (same && now.mode === wanted.mode) writes.delete(wanted.name);
    else if (present.disposable && !(same && wanted.type === 'folder')) removals.push(present);
  }
  return { entry, found, removals, writes: [...writes.values()] };
}

export function isInPlace({ removals, writes }: Changes): boolean {
  return removals.length + writes.length === 0;
}

/** An entry comes from a cache that other jobs write to, so its paths are not taken on trust. */
function checkPaths(outputs: Outputs, { files }: Entry): void {
  const types = new Map<string, OutputFile['type']>();
  for (const { name, type } of files) {
    const plain = name.split(WINDOWS ? /[\\/:]/ : '/').every((step) => !/^(\.{0,2}|\.git)$/i.test(step));
    if (!plain || types.has(name) || !outputs.globs.matches(outputs.pathOf(name))) {
      throw new Error('it names a path that is not among the outputs');
    }
    types.set(name, type);
  }
  for (const folder of new Set(files.map(({ name }) => parentOf(name)))) {
    for (let at = folder; at !== '.'; at = parentOf(at)) {
      if ((types.get(at) ?? 'folder') !== 'folder') throw new Error('it names a path behind a link');
    }
  }
}

/** Calls `use` for each of the files that are to be written, with its part of the bundle. */
function forEachWrite(
  { entry, writes }: Changes,
  bundle: Span,
  use: (output: OutputFile, span: Span) => void,
): void {
  const wanted = new Set(writes);
  withOpen(bundle, ({ file, offset, descriptor }) => {
    for (const output of entry.files) {
      if (wanted.has(output)) use(output, { file, offset, size: output.size, descriptor });
      offset += output.size;
    }
  });
}

/** Checks the entry, and gives the step that changes the disk. */
export function prepareRestore(outputs: Outputs, changes: Changes, bundle: Span): () => void {
  const { entry, found, removals } = changes;
  checkPaths(outputs, entry);
  forEachWrite(changes, bundle, ({ name, type, content }, span) => {
    if (type === 'file' && hashSpan(span) !== content) throw new Error(`${name} is damaged in it`);
  });

  return () => {
    outputs.takeTurn();
    outputs.noteWritten(entry.files, found);
    outputs.remove(removals);
    const touched = removals.map(({ file }) => file);
    const ready = new Set<string>();
    forEachWrite(changes, bundle, (output, span) => {
      const file = outputs.pathOf(output.name);
      if (!ready.has(parentOf(file))) {
        outputs.refuseLinks(parentOf(file));
        const created = fs.mkdirSync(parentOf(file), { recursive: true });
        if (created !== undefined) touched.push(created);
        ready.add(parentOf(file));
      }
      outputs.unlock(parentOf(file), () => write(file, output, span));
      if (output.type === 'folder') ready.add(file);
      touched.push(file);
    });
    // Last, since a folder may be read-only.
    for (const { name, type, mode } of entry.files.toReversed()) {
      if (type === 'folder') fs.chmodSync(outputs.pathOf(name), mode & 0o777);
    }
    outputs.files.forget(touched);
  };
}

export function restoreModes(outputs: Outputs, { files }: Entry): void {
  const modes = new Map(
    files.filter(({ type }) => type === 'file').map(({ name, mode }) => [name, mode & 0o777]),
  );
  for (const { file, stats } of outputs.survey()) {
    const mode = modes.get(outputs.nameOf(file));
    if (mode !== undefined && stats.isFile() && (stats.mode & 0o777) !== mode) fs.chmodSync(file, mode);
  }
}

function write(file: string, { type, mode, content }: OutputFile, span: Span): void {
  const present = statOf(file);
  const fill = (descriptor: number): void => {
    copySpan(span, descriptor);
    fs.fchmodSync(descriptor, mode & 0o777);
  };
  if (type === 'folder') {
    if (!present?.isDirectory()) fs.mkdirSync(file);
  } else if (type === 'link') {
    if (present) fs.unlinkSync(file);
    fs.symlinkSync(content, file);
  } else if (present) writeAtomically(file, fill);
  else withFile(file, 'wx', fill);
}
