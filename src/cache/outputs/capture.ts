// From the paths that a task wrote to a result in the local store.
import type { Task } from '../../graph/model';
import { within } from '../../system/paths';
import type { Checkout } from '../checkout';
import { Uncacheable } from '../doubt';
import { sameStamp, type Stamp } from '../files/hashes';
import { copySpan, takeTurns } from '../files/span';
import { readInfo, UNREADABLE } from '../files/view';
import type { OutputFile } from '../store/model';

export interface Written {
  readonly files: readonly { readonly file: string; readonly disposable: boolean }[];
  /** What was there before the task, and is gone. */
  readonly removed: readonly string[];
}

export interface Captured {
  /** Sorted by name. */
  readonly files: readonly OutputFile[];
  readonly removed: readonly string[];
  /** Copies the files' contents, end to end. Throws if they are no longer what the task left. */
  readonly writeBundle: (descriptor: number) => Promise<void>;
  /** Why these files cannot be stored. */
  readonly doubt?: Uncacheable;
}

/** Hashes what the task wrote, and notes it as the task's output. */
export async function capture(
  checkout: Checkout,
  task: Task,
  written: Written,
  variant?: string,
): Promise<Captured> {
  const { view, known, timeline, signal, root } = checkout;
  const endMs = timeline.of(task.id)?.endMs ?? Infinity;
  const files: OutputFile[] = [];
  const stamps = new Map<string, Stamp>();
  let doubt: Uncacheable | undefined;
  for (const { file, disposable } of written.files.toSorted((a, b) => (a.file < b.file ? -1 : 1))) {
    const info = view.info(file);
    if (!info) continue;
    const { type, mode } = info;
    const name = checkout.nameOf(file);
    const content = await view.content(file, info);
    if (
      type === 'other' ||
      content === UNREADABLE ||
      !within(root, file) ||
      /(^|\/)\.git(\/|$)/i.test(name)
    ) {
      doubt ??= new Uncacheable(`it left ${name}, which cannot be restored`);
    } else if (type !== 'folder' && info.ctimeMs > endMs) {
      doubt ??= new Uncacheable(`${name} changed after the task had ended`);
    } else {
      files.push({ name, type, mode, size: type === 'file' ? info.size : 0, content, disposable });
      if (type === 'file') stamps.set(file, info);
    }
    await takeTurns(signal);
  }
  known.place(task.id, files, variant);
  const writeBundle = async (descriptor: number): Promise<void> => {
    for (const [file, stamp] of stamps) {
      await copySpan({ file, offset: 0, size: stamp.size }, descriptor, signal);
      const now = readInfo(file);
      if (!now || !sameStamp(now, stamp))
        throw new Uncacheable(`${checkout.nameOf(file)} changed after the task had ended`);
    }
  };
  return { files, removed: written.removed.map((file) => checkout.nameOf(file)).sort(), writeBundle, doubt };
}
