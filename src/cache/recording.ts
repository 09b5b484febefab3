// Follows one task through its attempts, and works out what it read and what it left.
import { NO_VALUES } from '../execute/values';
import type { Task } from '../graph/model';
import type { Variables } from '../system/variables';
import type { Checkout } from './checkout';
import { asDoubt, Uncacheable, type Warnings } from './doubt';
import { isSince } from './files/timeline';
import { givenIdentity } from './identity';
import type { Installs } from './installs';
import type { Method } from './key/first-keys';
import { type Key, type Keys, variantOf } from './key/keys';
import { filesIn, filesNode } from './key/listings';
import { groupOf, type KeyNode } from './key/node';
import type { AttemptEnd, Preparation } from './model';
import { INSTALLED } from './observe/facts';
import { Inputs, type Observed } from './observe/inputs';
import { obstacleRecord, type Observer, type Watch } from './observe/observer';
import { adoptedFiles, changeOutside, removedDotEnv, writtenBy } from './observe/outputs';
import { writtenByInstall } from './observe/providers';
import type { FileUse } from './observe/races';
import { scopeOf } from './observe/scope';
import type { TraceProblem } from './observe/tracer';
import { strayBuildInfo } from './outputs/build-info';
import { capture } from './outputs/capture';
import { DeclaredOutputs, findPresent } from './outputs/declared';
import { Restore } from './outputs/restore';
import { type Draft, NOT_STORED, type Results } from './results';

/** The parts of a run's cache. */
export interface Parts {
  readonly checkout: Checkout;
  readonly keys: Keys;
  readonly installs: Installs;
  readonly observer: Observer;
  readonly fileUse: FileUse;
  readonly results: Results;
  readonly warnings: Warnings;
}

/** The part of a result that depends on whether the task was observed. */
type Evidence = Pick<Draft, 'captured' | 'inputs' | 'installs'>;

function mustRunAgain(problem: TraceProblem | undefined): boolean {
  return problem?.kind === 'disturbed' || problem?.kind === 'crashed';
}

export class Recording {
  private readonly startedAtMs = Date.now();
  private attempts = 0;
  private watch?: Watch;
  private observed?: Observed;
  private problem?: TraceProblem;
  private declared?: DeclaredOutputs;
  /** What lay among an unobserved task's outputs when it started. */
  private present?: KeyNode;
  private end?: AttemptEnd;
  private doubt?: Error;
  private announceEnd?: () => void;

  /** @param key absent if the task's result is not to be stored */
  constructor(
    private readonly parts: Parts,
    private readonly task: Task,
    private readonly key: Key | undefined,
    /** Absent if there is no need to observe it. */
    private method: Method | undefined,
  ) {}

  async beforeAttempt(env: Variables): Promise<Preparation> {
    const { checkout, observer } = this.parts;
    const { task } = this;
    const withheld = await this.withheldFrom(env);
    await this.unlessInDoubt(async () => {
      // A retry finds what the failed attempt left, as it would without the cache.
      if (this.observed) await this.takeBackAttempt(this.observed);
      if (this.attempts++ === 0) await this.beforeFirstAttempt();
      if (this.method?.observed) this.watch = await observer.watch(task, env, scopeOf(checkout, task));
    });
    checkout.timeline.started(task.id, await checkout.timeline.nextTick());
    return { withheld, prefix: this.watch?.prefix };
  }

  /** Gives a reason if the attempt has to be made again, unobserved. */
  async afterAttempt(end: AttemptEnd): Promise<string | undefined> {
    const { checkout, keys, results } = this.parts;
    const { task, watch } = this;
    checkout.timeline.ended(task.id);
    checkout.forgetAll();
    keys.listings.scriptEnded(end.durationMs);
    [this.end, this.watch] = [end, undefined];
    if (!watch) return undefined;
    await this.unlessInDoubt(async () => {
      ({ observed: this.observed, problem: this.problem } = await watch.end(end));
    });
    const { problem } = this;
    if (!problem || problem.kind === 'incomplete') return undefined;
    // A crash says nothing about the task, so the next run observes it again.
    if (problem.kind !== 'crashed')
      results.addNote(obstacleRecord(task, keys.first.definition(task), problem.reason));
    this.method = undefined;
    return mustRunAgain(problem) ? problem.reason : undefined;
  }

  /** Called after the last attempt, whatever its result. */
  async finish(passed: boolean): Promise<void> {
    const { checkout, keys, warnings, results } = this.parts;
    const { task, key, end } = this;
    try {
      if (!end) return;
      await this.unlessInDoubt(() => this.noteInstall(passed));
      const evidence = await (this.observed
        ? this.fromTrace(this.observed, passed)
        : this.fromOutputs(passed));
      if (!key || !passed || checkout.setup.mode !== 'true') return;
      if (this.doubt) throw this.doubt;
      if (!evidence) return;
      const files = evidence.captured.files.map(({ name }) => `${checkout.root}/${name}`);
      if (checkout.otherRuns.mayHaveWritten(files, this.startedAtMs)) {
        throw new Uncacheable('another run wrote its outputs at the same time');
      }
      await results.add({
        ...evidence,
        key,
        end,
        identity: await givenIdentity(checkout, keys, key, this.observed?.footprint),
        removedDotEnv: removedDotEnv(checkout, task, this.observed),
      });
    } catch (error) {
      const doubt = asDoubt(error);
      if (key && passed && checkout.setup.mode === 'true') warnings.add(NOT_STORED, task.id, doubt);
    } finally {
      this.announceEnd?.();
    }
  }

  private async unlessInDoubt(step: () => Promise<unknown>): Promise<void> {
    try {
      await step();
    } catch (error) {
      this.doubt ??= asDoubt(error);
    }
  }

  private async beforeFirstAttempt(): Promise<void> {
    const { checkout, keys } = this.parts;
    const { task, key } = this;
    this.announceEnd = checkout.otherRuns.announce(task);
    // It may have waited a long time for its turn.
    if (task.cache ?? task.outputs) checkout.forgetAll();
    if (key && !checkout.known.isOtherVariant(task.id, variantOf(key))) await this.removeLeftovers();
    if (this.method?.observed && key) return;
    if (key?.wide) this.present = filesNode(await keys.listings.describe(await findPresent(checkout, task)));
    if (key ?? (task.outputs && !checkout.isInstall(task)))
      this.declared = await DeclaredOutputs.before(checkout, task);
  }

  /** The task then starts as on a fresh checkout, so no stale file becomes part of its result. */
  private async removeLeftovers(): Promise<void> {
    const { checkout, keys } = this.parts;
    const { task } = this;
    const strays = this.key?.wide ? strayBuildInfo(checkout, task) : [];
    const removal = new Restore(checkout, task, await checkout.known.leftovers(task.id)).remove(strays);
    await removal.apply();
    await keys.listings.noteWritten(removal.paths);
  }

  /** An earlier attempt's files are in no later trace, so a result would lack them. */
  private async takeBackAttempt(observed: Observed): Promise<void> {
    const { checkout } = this.parts;
    this.observed = undefined;
    if (!this.key) return;
    const { files, removed } = await capture(
      checkout,
      this.task,
      writtenBy(checkout, observed, []),
      variantOf(this.key),
    );
    if (mustRunAgain(this.problem)) await this.removeLeftovers();
    else if (files.length + removed.length > 0) throw new Uncacheable('an earlier attempt left files');
  }

  /** An identity variable is withheld unless some code that the task may run names it. */
  private async withheldFrom(env: Variables): Promise<string[]> {
    const { checkout, keys } = this.parts;
    const rules = keys.first.rulesOf(this.task);
    const onRequest = Object.keys(env).filter((name) => rules.isOnRequest(name));
    if (!this.key || onRequest.length === 0) return [];
    const given = await givenIdentity(checkout, keys, this.key);
    return onRequest.filter((name) => !given.has(name));
  }

  private async noteInstall(passed: boolean): Promise<void> {
    const { checkout, installs, keys, observer } = this.parts;
    const { task, observed } = this;
    if (!passed || !checkout.isInstall(task) || typeof observer.tracer === 'string') return;
    if (observed && !this.problem) {
      checkout.installWrites.set(task.id, writtenByInstall(checkout, observed.footprint));
      const inputs = new Inputs(checkout, observed);
      const files = inputs.tree(await inputs.installFacts());
      installs.noteSources(task, groupOf({ files, git: inputs.readsGit ? await keys.git.now() : undefined }));
      return;
    }
    // What its needs have built is in no listing of the checkout.
    if (task.needs.length > 0) return;
    await keys.listings.check();
    const whole = await keys.wholeCheckout();
    const startMs = checkout.timeline.of(task.id)?.startMs ?? 0;
    if (!filesIn(whole).some(({ file }) => isSince(checkout.view.info(file)?.mtimeMs ?? 0, startMs)))
      installs.noteSources(task, whole);
  }

  private async fromOutputs(passed: boolean): Promise<Evidence | undefined> {
    const { checkout } = this.parts;
    const { task, key, declared } = this;
    if (!declared) return undefined;
    const captured = await capture(checkout, task, await declared.written());
    if (!key?.wide || !passed) return undefined;
    await declared.check(key.env);
    checkout.known.complete.add(task.id);
    return { captured, inputs: { wide: key.wide, files: this.present }, installs: [] };
  }

  private async fromTrace(observed: Observed, passed: boolean): Promise<Evidence | undefined> {
    const { checkout, keys, installs, observer } = this.parts;
    const { task, problem } = this;
    this.noteFileUse(observed);
    if (!this.key) return this.fromOutputs(passed);
    const adopted = passed ? adoptedFiles(checkout, observed) : [];
    const inputs = new Inputs(checkout, observed);
    // The facts come first, since they are about what was known before this task's files were.
    const facts = await inputs.facts().catch(asDoubt);
    observer.noteRewritten(task, inputs.unknown);
    const captured = await capture(
      checkout,
      task,
      writtenBy(checkout, observed, adopted),
      variantOf(this.key),
    );
    if (problem?.kind === 'incomplete')
      throw new Uncacheable(`it could not be observed, because ${problem.reason}`);
    if (problem) return undefined;
    checkout.known.complete.add(task.id);
    const outside = changeOutside(checkout, observed, this.end?.values ?? NO_VALUES);
    if (outside !== undefined)
      throw new Uncacheable(`it changed ${checkout.displayName(outside)}, which a hit would not do`);
    if (facts instanceof Error) throw facts;
    for (const file of adopted)
      facts.set(file, { value: INSTALLED + (await checkout.contents.valueOf(file)) });
    return {
      captured,
      inputs: {
        files: inputs.tree(facts),
        git: inputs.readsGit ? await keys.git.now() : undefined,
        exports: await installs.exports(task),
        'sources of the install': installs.sourcesOf(task),
      },
      installs: await installs.notesFor(task),
    };
  }

  private noteFileUse(observed: Observed): void {
    const { checkout, fileUse, results } = this.parts;
    const { task } = this;
    if (!task.cache && checkout.setup.observe !== 'all') return;
    const written = [...observed.footprint.changes.keys()].filter(
      (file) => observed.places.of(file) === 'checkout',
    );
    for (const id of fileUse.writersOf(written, task.id)) {
      if ((checkout.timeline.of(id)?.endMs ?? 0) < observed.startMs) continue;
      for (const each of [id, task.id])
        results.withdraw(each, 'two tasks wrote the same file at the same time');
    }
    for (const id of fileUse.addRun(observed, !this.problem)) {
      results.withdraw(id, `"${task.id}" read a temporary file of its, which a hit would not bring back`);
    }
  }
}
