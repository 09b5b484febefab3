// What the cache would do, for `plan`. It assumes that every task passes.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { NO_VALUES, type Values } from '../execute/values';
import { isJoin, parentsOf, type Task } from '../graph/model';
import type { Variables } from '../system/variables';
import { slashed } from '../system/paths';
import { messageOf } from '../system/errors';
import { Checkout } from './checkout';
import { Keys } from './keys';
import type { CacheSetup } from './model';
import { changesFor, isInPlace } from './restore';
import { Results } from './results';
import { SharedIndex } from './shared-index';

type EnvOf = (task: Task, valuesOf: (id: string) => Values) => Variables;

export const CACHED = 'cached';

export async function previewCache(setup: CacheSetup, envOf: EnvOf): Promise<Map<string, string>> {
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'dagrun-'));
  try {
    const shared = setup.remote && new SharedIndex(setup.remote, slashed(scratch));
    const checkout = await Checkout.open(setup);
    const notes = await new Preview(setup, checkout, new Results(checkout, shared), envOf).notes();
    await shared?.own;
    return notes;
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true });
  }
}

class Preview {
  private readonly keys: Keys;
  private readonly values = new Map<string, Values>();
  /** For a task whose descendants' keys cannot be known yet: the task that has to run first. */
  private readonly awaited = new Map<string, string>();

  constructor(
    private readonly setup: CacheSetup,
    private readonly checkout: Checkout,
    private readonly results: Results,
    private readonly envOf: EnvOf,
  ) {
    this.keys = new Keys(setup, checkout);
  }

  async notes(): Promise<Map<string, string>> {
    const notes = new Map<string, string>();
    for (const task of this.setup.graph.ordered) {
      const note = await this.visit(task).catch(
        (error: unknown) => task.cache && `uncached: ${messageOf(error)}`,
      );
      if (note !== undefined) notes.set(task.id, note);
      if (!task.onDemand) this.leave(task, note === CACHED);
    }
    return notes;
  }

  private async visit(task: Task): Promise<string | undefined> {
    const awaited = parentsOf(task)
      .map((id) => this.awaited.get(id))
      .find((id) => id !== undefined);
    if (awaited !== undefined) {
      this.awaited.set(task.id, awaited);
      return task.cache && `depends on what ${awaited} builds`;
    }
    const env = this.envOf(task, (id) => this.values.get(id) ?? NO_VALUES);
    if (!this.keys.arrive(task, env)) return undefined;

    const key = this.keys.keyOf(task);
    for await (const { entry } of this.results.candidates(key.whole)) {
      if (this.results.objectionTo(entry) !== undefined) continue;
      const { outputs } = this.checkout.of(task);
      if (outputs && !isInPlace(changesFor(outputs, key.own.found, entry))) {
        this.keys.lineage.assumeOutputs(task.id, outputs.partOfEntry(entry.files, key.own.found));
      }
      this.values.set(task.id, entry.values);
      return CACHED;
    }
    return `cache miss: ${await this.results.whyMissing(task, key.whole)}`;
  }

  private leave(task: Task, isHit: boolean): void {
    if (this.awaited.has(task.id)) return;
    if (!isHit && !isJoin(task) && task.outputs?.length) this.awaited.set(task.id, task.id);
    else
      this.keys.leave(task, { result: 'success', ran: false, values: this.values.get(task.id) ?? NO_VALUES });
  }
}
