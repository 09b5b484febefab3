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
  private doubt?: unknown;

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
      this.doubt = error;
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
    if (this.doubt !== undefined) throw this.doubt as Error;
    this.checkInputs();
    const { store, roots } = this.checkout;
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
    if (outputs && before)
      outputs.noteWritten(
        outputs.survey().map((found) => outputs.outline(found)),
        before,
      );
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
    const present = new Set(found.map(({ file }) => file));
    const kept = new Set((this.before ?? []).filter(({ disposable }) => !disposable).map(({ file }) => file));
    const removed = this.before?.find(
      ({ file, stats }) => kept.has(file) && !present.has(file) && !stats.isDirectory(),
    );
    if (removed) throw new Error(`it removed ${outputs.nameOf(removed.file)}, which a restore would not do`);

    for (const { file, stats } of found) {
      // What the task wrote through such a link is missing from its outputs.
      const target =
        stats.isSymbolicLink() && (kept.has(file) || outputs.globs.bases.includes(file)) && realPathOf(file);
      if (target && !outputs.globs.matches(target) && !outputs.files.repository.tracks(target)) {
        throw new Error(`its "outputs" lie behind the link ${outputs.nameOf(file)}`);
      }
    }
    return found.map((output) => outputs.describe(output));
  }
}
