// What a task's ancestors add to its key. Each ancestor's part holds those of its own needs, so a key covers
// them all and still takes only a step per edge.
import type { Values } from '../execute/values';
import type { Graph } from '../graph/graph';
import { isJoin, parentsOf, type JobResult, type Task } from '../graph/model';
import { messageOf } from '../system/errors';
import type { Checkout } from './checkout';
import { fold } from './fold';
import { Memo } from './memo';
import type { PackageSet } from './packages';
import { groupOf, partOf, type Part } from './part';

/** How a task ended. */
export interface Outcome {
  readonly result: JobResult;
  readonly values: Values;
  /** Its own key, or the reason why nothing tells what it did. */
  readonly key: Part | Error;
}

interface Line {
  readonly part: Part | Error;
  /** The packages that these tasks have built outputs for. */
  readonly built: PackageSet;
}

export class Lineage {
  private readonly outcomes = new Map<string, Outcome>();
  private readonly lines = new Map<string, Line>();
  /** The lines that hold outputs, which a later task or another run may change. */
  private readonly onDisk = new Set<string>();
  private readonly assumed = new Map<string, Part | undefined>();
  /** Checking a line again seldom finds a change. */
  private readonly memo = new Memo<Line>();
  private version = -1;

  constructor(
    private readonly graph: Graph,
    private readonly checkout: Checkout,
  ) {}

  /** Lets a part stand in for a task's outputs on disk. */
  assumeOutputs(id: string, outputs: Part | undefined): void {
    this.assumed.set(id, outputs);
  }

  record(id: string, outcome: Outcome): void {
    if (this.lines.has(id)) this.lines.clear();
    this.outcomes.set(id, outcome);
  }

  /** Throws if some ancestor's work is unknown. */
  needs(task: Task): Part {
    const { part } = this.above(task);
    if (part instanceof Error) throw part;
    return part;
  }

  built(task: Task): PackageSet {
    return this.above(task).built;
  }

  private above(task: Task): Line {
    if (this.version !== this.checkout.files.version) {
      this.version = this.checkout.files.version;
      for (const id of this.onDisk) this.lines.delete(id);
      this.onDisk.clear();
    }
    const parents = (id: string): readonly string[] => parentsOf(this.graph.get(id));
    return this.join(task, (parent) =>
      fold(parent, this.lines, parents, (id, lineOf) => this.lineOf(this.graph.get(id), lineOf)),
    );
  }

  private join(task: Task, lineOf: (id: string) => Line): Line {
    const fields: [string, Part][] = [];
    let built = 0n;
    for (const id of parentsOf(task).toSorted()) {
      const line = lineOf(id);
      if (line.part instanceof Error) return line;
      fields.push([id, line.part]);
      built |= line.built;
    }
    return { part: partOf('ancestors', fields), built };
  }

  private lineOf(task: Task, lineOf: (id: string) => Line): Line {
    const parents = parentsOf(task);
    if (task.outputs || parents.some((id) => this.onDisk.has(id))) this.onDisk.add(task.id);
    const lines = parents.map(lineOf);
    const unknown = lines.find(({ part }) => part instanceof Error);
    if (unknown) return unknown;
    try {
      const outcome = this.outcomes.get(task.id);
      if (!outcome) throw new Error('is still running');
      const outputs = this.outputsOf(task);
      const hasBuilt = outputs !== undefined && outcome.result === 'success';
      const key = hasBuilt || isJoin(task) || outcome.result === 'skipped' ? undefined : outcome.key;
      if (key instanceof Error) throw key;
      const packages = hasBuilt && task.package !== undefined ? this.checkout.packages : undefined;
      // It says which of the outputs a dependent package gets.
      const manifest = packages?.manifest(task.package ?? '');
      return this.memo.of(task.id, [outcome, outputs, manifest, ...lines], () => {
        const { part: needs, built } = this.join(task, lineOf);
        if (needs instanceof Error) throw needs;
        const values = this.valuesPart(outcome.values);
        const part = groupOf({ result: outcome.result, values, outputs, manifest, key, needs });
        return { part, built: built | (packages?.bitOf(task.package) ?? 0n) };
      });
    } catch (error) {
      return { part: new Error(`its ancestor "${task.id}" ${messageOf(error)}`), built: 0n };
    }
  }

  private outputsOf(task: Task): Part | undefined {
    if (task.onDemand || task.service) return undefined;
    return this.assumed.get(task.id) ?? this.checkout.of(task).outputs?.part();
  }

  private valuesPart({ outputs, env, path }: Values): Part {
    const texts = [
      ...Object.entries(outputs).map(([name, value]) => [`outputs.${name}`, value] as const),
      ...Object.entries(env).map(([name, value]) => [`env.${name}`, value] as const),
      ...(path.length > 0 ? [['GITHUB_PATH', path.join('\n')] as const] : []),
    ];
    return this.checkout.sealer.seal(
      'values',
      texts.map(([name, text]) => [name, this.checkout.environments.portable(text)]),
    );
  }
}
