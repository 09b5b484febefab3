// The result cache of one run: what happens at each step of a task.
import { parentsOf, type Task } from '../graph/model';
import { isStreamed } from '../stream/group';
import { memoize } from '../system/lists';
import { findProgram } from '../system/programs';
import type { Variables } from '../system/variables';
import { Checkout, resolvePath } from './checkout';
import { asDoubt, Uncacheable, Warnings } from './doubt';
import { walk } from './files/walk';
import { Installs } from './installs';
import type { Difference } from './key/explain';
import type { Method } from './key/first-keys';
import { type Key, Keys } from './key/keys';
import { childOf } from './key/node';
import { Finder, type Hit } from './lookup';
import type {
  AttemptEnd,
  CacheSetup,
  Findings,
  Lookup,
  Preparation,
  SeenFiles,
  TaskCache,
  TaskEnd,
} from './model';
import { commonVariables, kindOfKeys, OBSERVING_IS_OFF } from './notices';
import { FactChecker, namesRead } from './observe/facts';
import { obstacleIn, Observer } from './observe/observer';
import { FileUse } from './observe/races';
import { openStrace } from './observe/strace/strace';
import { Repairs } from './outputs/repair';
import { type Parts, Recording } from './recording';
import { NOT_SHARED, Results } from './results';
import { ActionsStore } from './store/actions';
import { secretsInVariables } from './store/secrets';
import type { RemoteCache } from './store/transfers';

/** What the cache needs of the thread that runs the tasks. */
export interface CacheHost {
  readonly remote?: RemoteCache;
  /** Its reason is an `Uncacheable`. */
  readonly cancel: AbortSignal;
}

/** With these flags of pytest, jest, Playwright and RSpec, a tool's cache decides the result, and no key holds that. */
const LAST_FAILURES = /\s--(lf|last-failed|sw|stepwise|onlyFailures|only-failures)(\s|$)/;

/** Nearly every task of a workspace runs Node, which is large enough to be worth hashing while the index downloads. */
function hashNode({ setup, contents }: Checkout): void {
  const node = setup.workspace && findProgram('node', setup.env);
  // A failure comes again where the hash is needed.
  if (node) Promise.resolve(contents.valueOf(resolvePath(node))).catch(() => undefined);
}

export class RunCache implements TaskCache {
  private readonly parts: Parts;
  private readonly finder: Finder;
  private readonly repairs: Repairs;
  private readonly methods = new Map<string, Method>();
  /** Of the tasks that missed. */
  private readonly keys = new Map<string, Key>();
  private readonly misses = new Map<string, readonly Difference[]>();
  private readonly recordings = new Map<string, Recording>();
  /** For each task that has ended: settles once its files are known and stored. */
  private readonly settled = new Map<string, Promise<void>>();
  private readonly pending = new Set<Promise<unknown>>();
  /** Set if restored files were lost, and no task may go on. */
  private damage?: Error;
  private hits = 0;

  static async open(setup: CacheSetup, { remote, cancel }: CacheHost): Promise<RunCache> {
    const warnings = new Warnings(cancel);
    const secrets = new Set<string>();
    // Its downloads go on while git answers.
    const shared =
      remote &&
      new ActionsStore({
        remote,
        scratchParent: `${setup.stateDirectory}/cache/downloads`,
        secrets: () => Promise.resolve([...secrets]),
        keepBack: (task, reason) => warnings.add(NOT_SHARED, task, reason),
      });
    const [checkout, tracer] = await Promise.all([
      Checkout.open(setup, remote !== undefined, cancel),
      setup.observe === 'false' ? OBSERVING_IS_OFF : openStrace(setup.env, setup.temporaryFolder),
    ]);
    if (shared && typeof tracer !== 'string') hashNode(checkout);
    return new RunCache(checkout, new Observer(checkout, tracer), warnings, secrets, shared);
  }

  private constructor(
    readonly checkout: Checkout,
    observer: Observer,
    warnings: Warnings,
    /** No result that holds one of these leaves the machine. */
    private readonly secrets: Set<string>,
    private readonly shared: ActionsStore | undefined,
  ) {
    const keys = new Keys(checkout);
    const checker = new FactChecker(checkout);
    const installs = new Installs(checkout, keys, checker);
    const results = new Results(checkout, keys, warnings);
    this.parts = { checkout, keys, installs, observer, fileUse: new FileUse(checkout), results, warnings };
    this.repairs = new Repairs(checkout, warnings);
    this.finder = new Finder(
      checkout,
      shared ? [checkout.local, shared] : [checkout.local],
      keys,
      installs,
      checker,
    );
  }

  async lookup(id: string, env: Variables): Promise<Lookup> {
    const { checkout, keys, installs } = this.parts;
    const task = checkout.graph.get(id);
    await this.afterParents(task);
    if (checkout.setup.mode === 'false') return { kind: 'run' };
    if (this.shared) this.parts.results.environments.set(id, env);
    await keys.wide.noteStart(task, env);
    if (checkout.isInstall(task) && !(await installs.arrive(task, env))) return { kind: 'run' };
    if (task.onDemand) await this.orStop(task, () => this.repairs.beforeInstall(task));
    const lookup = installs.whileIdle(task, () => this.search(task, env));
    this.pending.add(lookup);
    return lookup.finally(() => this.pending.delete(lookup));
  }

  async beforeAttempt(id: string, env: Variables): Promise<Preparation> {
    const { checkout } = this.parts;
    const task = checkout.graph.get(id);
    if (this.shared) for (const secret of secretsInVariables(env)) this.secrets.add(secret);
    const key = this.keys.get(id);
    const isWatched =
      checkout.setup.observe === 'all' || (checkout.isInstall(task) && checkout.setup.mode === 'true');
    const method = key?.method ?? (isWatched ? await this.methodFor(task) : undefined);
    return memoize(this.recordings, id, () => new Recording(this.parts, task, key, method)).beforeAttempt(
      env,
    );
  }

  async afterAttempt(id: string, end: AttemptEnd): Promise<string | undefined> {
    return this.recordings.get(id)?.afterAttempt(end);
  }

  afterTask(id: string, end: TaskEnd): Promise<void> {
    const settled = this.settle(this.checkout.graph.get(id), end);
    this.settled.set(id, settled);
    return settled;
  }

  async seenFiles(id: string): Promise<SeenFiles | undefined> {
    const { checkout } = this;
    const stored = await this.finder.latest(checkout.graph.get(id));
    const facts = stored && childOf(stored.record.inputs, 'files');
    if (facts?.kind !== 'folder') return undefined;
    const files = (await stored?.result())?.files.filter(({ type }) => type !== 'folder') ?? [];
    return { reads: namesRead(checkout, facts), writes: files.map(({ name }) => name) };
  }

  async findings(): Promise<Findings> {
    const { checkout, observer, fileUse } = this.parts;
    await Promise.all(this.settled.values());
    const noTracer = typeof observer.tracer === 'string' ? observer.tracer : undefined;
    const { complaint } = checkout.repository;
    const explained = [...this.misses.values()].filter((differences) => differences.length > 0);
    const cached = new Map([...this.methods].filter(([id]) => checkout.graph.get(id).cache));
    const isAsked = checkout.setup.observe === 'all' && noTracer !== undefined;
    return {
      notices: [
        ...(cached.size > 0 || isAsked ? kindOfKeys(noTracer, cached) : []),
        ...(complaint === undefined
          ? []
          : [`Cache keys hold ignored files too, because git said: ${complaint}`]),
        ...(this.hits === 0 ? commonVariables(explained) : []),
      ],
      races: fileUse.races(),
      readFrom: checkout.setup.observe === 'all' && noTracer === undefined ? fileUse.readFrom : undefined,
    };
  }

  async close(): Promise<string[]> {
    const { checkout, observer, results, warnings } = this.parts;
    const { mode } = checkout.setup;
    await Promise.allSettled([...this.pending]);
    await Promise.all(this.settled.values());
    const upkeep = (step: () => unknown): Promise<void> =>
      warnings.guard('The cache could not be kept up', undefined, step);
    if (mode === 'true') {
      await results.confirm();
      await upkeep(() => results.save(checkout.local));
      await upkeep(() => observer.save());
      const { hashes } = checkout.view;
      if (hashes.hasLearnt) await upkeep(() => checkout.local.writeNote('hashes', hashes.toSave()));
    }
    if (mode === 'true' || mode === 'read-only') await upkeep(() => checkout.known.save());
    if (mode === 'true') await warnings.guard(NOT_SHARED, undefined, () => this.share());
    this.shared?.close();
    await upkeep(() => checkout.otherRuns.close());
    return warnings.messages();
  }

  private async afterParents(task: Task): Promise<void> {
    for (const id of parentsOf(task)) await this.settled.get(id);
    if (this.damage) throw this.damage;
  }

  private async methodFor(task: Task): Promise<Method> {
    const { observer, keys } = this.parts;
    const earlier = async (): Promise<string | undefined> => {
      const definition = keys.first.definition(task);
      return (await this.finder.recent(task)).map((record) => obstacleIn(record, definition)).find(Boolean);
    };
    const method = this.methods.get(task.id) ?? (await observer.methodFor(task, earlier));
    this.methods.set(task.id, method);
    return method;
  }

  private async search(task: Task, env: Variables): Promise<Lookup> {
    const { checkout, keys, installs, warnings } = this.parts;
    if (this.damage) throw this.damage;
    if (!task.cache) return { kind: 'run' };
    this.keys.delete(task.id);
    const startMs = performance.now();
    try {
      checkout.signal.throwIfAborted();
      if (task.service || isStreamed(task, checkout.graph))
        throw new Uncacheable('a service or a stream has no result to store');
      if (LAST_FAILURES.test([checkout.scriptOf(task), ...(task.args ?? [])].join(' ')))
        throw new Uncacheable('the tests that it runs depend on which failed last time');
      installs.checkPassed(task);
      if (task.delayMs > 0) checkout.forgetAll();
      if (keys.listings.isCheckDue) await keys.listings.check();
      const found = await this.finder.find(await keys.take(task, env, await this.methodFor(task)));
      if (found.kind === 'hit') return await this.useHit(task, found, performance.now() - startMs);
      this.keys.set(task.id, found.key);
      this.misses.set(task.id, found.differences);
      const last =
        checkout.setup.mode === 'plan' ? (found.closest ?? (await this.finder.latest(task))) : undefined;
      const writes = last && (await last.result())?.files.some(({ type }) => type !== 'folder');
      return { kind: 'run', cause: found.cause, writes };
    } catch (error) {
      const doubt = asDoubt(error);
      if (!installs.hasDormant(task)) warnings.add('The cache was not used', task.id, doubt);
      return { kind: 'run', cause: doubt.message, uncacheable: true };
    }
  }

  private async useHit(task: Task, hit: Hit, tookMs: number): Promise<Lookup> {
    const { installs, results, fileUse } = this.parts;
    const { record } = hit.stored;
    const facts = childOf(record.inputs, 'files');
    const isObserved = facts?.kind === 'folder';
    this.hits++;
    this.repairs.addHit(task, hit);
    installs.noteSources(task, childOf(record.inputs, 'sources of the install'));
    results.addHit(task, hit, isObserved ? await installs.notesFor(task, record.installs) : record.installs);
    fileUse.addHit(task, isObserved ? facts : undefined);
    return { kind: 'hit', values: hit.result.values, savedMs: hit.result.durationMs, tookMs };
  }

  private async settle(task: Task, end: TaskEnd): Promise<void> {
    const { checkout, keys, installs, results } = this.parts;
    const recording = this.recordings.get(task.id);
    keys.first.noteEnd(task, end);
    try {
      for (const id of parentsOf(task)) await this.settled.get(id);
      if (task.service) checkout.forgetAll();
      await recording?.finish(end.result === 'success');
      this.recordings.delete(task.id);
      this.keys.delete(task.id);
      if (task.onDemand)
        await this.orStop(task, async () => keys.listings.noteWritten(await this.repairs.afterInstall(task)));
      // An install sets the modes of programs in the workspace, which would later pass for an edit.
      if (recording && checkout.isInstall(task)) await keys.listings.check();
      if (recording && keys.listings.isCheckDue) await results.confirm();
    } finally {
      installs.ended(task, end);
    }
  }

  /** It is too late to run the tasks whose files an install has damaged, so a repair that fails stops the run. */
  private async orStop(install: Task, repair: () => Promise<void>): Promise<void> {
    try {
      await repair();
    } catch (error) {
      const { message } = asDoubt(error);
      if (this.checkout.signal.aborted) return;
      this.damage = new Error(
        `"${install.id}" changed restored files, which could not be put back: ${message}`,
      );
    }
  }

  private async share(): Promise<void> {
    const { checkout, results } = this.parts;
    const { contents, view, repository } = checkout;
    if (!this.shared) return;
    checkout.forgetAll();
    if (results.hasNew) {
      walk(view, repository.top, (file, type) => {
        if (type !== 'folder') contents.noteSecrets(file);
        return type === 'folder' && (file === repository.top || !checkout.isBarrier(file));
      });
    }
    const found = [...checkout.masks.secrets, ...secretsInVariables(checkout.setup.env), ...contents.secrets];
    for (const secret of found) this.secrets.add(secret);
    await results.keepArchivesBack();
    await results.save(this.shared);
  }
}
