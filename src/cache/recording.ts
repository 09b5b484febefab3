// Watches a cached task run, and stores its result unless there is any doubt that its key led to it.
import type { Values } from '../execute/values';
import type { Task } from '../graph/model';
import type { Checkout } from './checkout';
import { realPathOf, spanHolds } from './disk';
import { textsOf, type Entry, type OutputFile } from './entry';
import { explain, saveParts } from './explain';
import type { Key, Keys } from './keys';
import type { Found, Outputs } from './outputs';
import { groupOf, type Part } from './part';
import type { Claim } from './store';

export class Recording {
  private readonly outputs?: Outputs;
  private before?: readonly Found[];
  private claim?: Claim;
  private doubt?: Error;

  constructor(
    private readonly task: Task,
    readonly key: Key,
    private readonly checkout: Checkout,
    private readonly keys: Keys,
  ) {
    this.outputs = checkout.of(task).outputs;
  }

  /** Before each attempt. */
  start(): void {
    const { outputs } = this;
    if (!outputs) return;
    try {
      this.noteWritten();
      this.before = outputs.survey();
      if (outputs.keptPart(this.before).digest !== this.key.own.kept?.digest) {
        throw new Error('its outputs changed before it started');
      }
      this.claim ??= this.checkout.store.claim(this.task.id);
      if (this.claim.alone()) outputs.clean(this.before);
    } catch (error) {
      this.doubt = error as Error;
    }
  }

  /** After the last attempt, whatever its result. */
  finish(): void {
    try {
      this.noteWritten();
    } finally {
      this.claim?.release();
    }
  }

  /** Throws if the result cannot be trusted, or the store fails. */
  store(values: Values, durationMs: number): Entry {
    if (this.doubt) throw this.doubt;
    this.checkInputs();
    const { store } = this.checkout;
    const { roots } = this.checkout.environments;
    const files = this.outputs ? this.capture(this.outputs) : [];
    const bundle = store.putBundle(files);
    if (this.claim?.alone() === false) throw new Error('another run wrote its outputs at the same time');

    const holdsRoot = (text: string): boolean => roots.some((root) => text.includes(root));
    const rooted = textsOf({ files, values }).some(holdsRoot) || spanHolds(bundle, holdsRoot);
    const entry = { task: this.task.id, files, values, durationMs, root: rooted ? roots[0] : undefined };
    store.put(this.key.whole.digest, entry);
    return entry;
  }

  private noteWritten(): void {
    const { outputs, before } = this;
    if (!outputs || !before) return;
    const now = outputs.survey().map((found) => outputs.outline(found));
    outputs.noteWritten(now, before);
  }

  private checkInputs(): void {
    const inputs = (sources: Part, needs: Part): Part => groupOf({ sources, needs });
    const before = inputs(this.key.own.sources, this.key.needs);
    const now = inputs(this.keys.sources.of(this.task), this.keys.lineage.needs(this.task));
    const rewritten =
      now.touch && now.touch.atMs !== before.touch?.atMs ? `${now.touch.file} was written` : undefined;
    const change =
      now.digest === before.digest ? rewritten : (explain(now, before.digest, saveParts([before])) ?? '');
    if (change !== undefined) {
      throw new Error(
        `while it ran, ${change}. A file that a task writes belongs in its "outputs", or in .gitignore`,
      );
    }
  }

  private capture(outputs: Outputs): OutputFile[] {
    const found = outputs.survey();
    if (found.every(({ stats }) => stats.isDirectory())) throw new Error('its "outputs" match no file');
    const kept = new Map(this.key.own.kept?.fields);
    const isKept = ({ file }: Found): boolean => kept.has(outputs.nameOf(file));
    const keptNow = new Map(outputs.partOfFiles(found.filter(isKept)).fields);
    const removed = [...kept.keys()].find((name) => !keptNow.has(name));
    if (removed !== undefined) throw new Error(`it removed ${removed}, which a restore would not do`);

    // What the task wrote through a link that was there before, or is a glob's whole folder, would be missing.
    const links = found.filter(({ stats }) => stats.isSymbolicLink());
    for (const { file } of links.filter((link) => isKept(link) || outputs.globs.bases.includes(link.file))) {
      const target = realPathOf(file);
      if (
        target !== undefined &&
        !outputs.globs.matches(target) &&
        !outputs.files.repository.tracks(target)
      ) {
        throw new Error(`its "outputs" lie behind the link ${outputs.nameOf(file)}`);
      }
    }
    // The key vouches for the files that it left alone, and they are not the task's to share.
    const isUntouched = (name: string): boolean => kept.has(name) && kept.get(name) === keptNow.get(name);
    return found
      .filter(({ file }) => !isUntouched(outputs.nameOf(file)))
      .map((output) => outputs.describe(output));
  }
}
