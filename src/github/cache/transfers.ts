// The transfer process: the only place where @actions/cache runs.
import { restoreCache, saveCache } from '@actions/cache';
import fs from 'node:fs/promises';
import path from 'node:path';
import { messageOf } from '../../system/errors';
import { confineLibrary, type Library } from './confine';
import { errorIn, diagnose, outageIn } from './diagnose';
import { outage, type Answer, type Call } from './protocol';

/** The library hashes this into an entry's version, so it is the same on every machine and in every release. */
const ENTRY = 'dagrun-entry';
const ACROSS_SYSTEMS = true;

/** A hang is this many seconds in which no call ends, no file is worked on, and fewer bytes than this move. */
const HANG_SECONDS = 10;
const HANG_BYTES = 64 * 1024;

let copying = 0;

export function serveTransfers(): void {
  const library = confineLibrary();
  const open = new Set<number>();
  const progressed = watchForHang(library, () => {
    for (const id of open) answer({ id, trouble: outage(`no answer for ${HANG_SECONDS} seconds`) });
  });

  function answer(message: Answer): void {
    progressed();
    if (open.delete(message.id)) process.send?.(message);
  }

  process.on('disconnect', () => process.exit());
  process.on('message', (call: Call) => {
    if (open.size === 0) progressed();
    open.add(call.id);
    transfer(library, call, answer).then(answer, (error: unknown) =>
      answer({ id: call.id, trouble: outage(messageOf(error)) }),
    );
  });
}

/** Counts ticks and not time, so that a machine too busy to run this process does not look like a hang. */
function watchForHang(library: Library, hung: () => void): () => void {
  let idleSeconds = 0;
  let bytes = 0;
  function progressed(): void {
    idleSeconds = 0;
    bytes = library.bytesMoved();
  }
  setInterval(() => {
    if (copying > 0 || library.isArchiving() || library.bytesMoved() - bytes >= HANG_BYTES) progressed();
    else if (++idleSeconds >= HANG_SECONDS) hung();
  }, 1000);
  return progressed;
}

async function transfer(library: Library, call: Call, giveUp: (answer: Answer) => void): Promise<Answer> {
  const { id, direction } = call;
  const folder = path.resolve(`call-${id}`);
  let firstError: string | undefined;
  function printed(line: string): void {
    firstError ??= errorIn(line);
    const trouble = outageIn(line);
    if (trouble) giveUp({ id, trouble });
  }

  await fs.mkdir(folder);
  try {
    const move = direction === 'download' ? download : upload;
    const key = await library.within({ folder, printed }, () => move(call, path.join(folder, ENTRY)));
    if (firstError === undefined) return { id, key };
    const trouble = diagnose(direction, firstError);
    return trouble === 'taken' ? { id, key: call.key } : { id, trouble };
  } finally {
    await fs.rm(folder, { recursive: true, force: true });
  }
}

async function download({ key, file }: Call, entry: string): Promise<string | undefined> {
  const found = await restoreCache([ENTRY], key, [], {}, ACROSS_SYSTEMS);
  const unpacked = await fs.lstat(entry).catch(() => undefined);
  if (!found?.startsWith(key) || !unpacked?.isFile()) return undefined;
  await fs.mkdir(path.dirname(file), { recursive: true });
  await copy(entry, file);
  return found;
}

async function upload({ key, file }: Call, entry: string): Promise<string | undefined> {
  await copy(file, entry);
  return (await saveCache([ENTRY], key, {}, ACROSS_SYSTEMS)) === -1 ? undefined : key;
}

async function copy(from: string, to: string): Promise<void> {
  copying++;
  await fs.copyFile(from, to, fs.constants.COPYFILE_FICLONE).finally(() => copying--);
}
