// Whatever the graph and whatever has happened in the checkout, the cache changes only the time: the files and the
// verdict are those of an uncached run, and nothing that a user wrote is lost.
//
// PROPERTY_CASES sets how many seeds are tried, and PROPERTY_SEED the first of them.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import * as fc from 'fast-check';
import { runInProcess } from '../support/in-process';
import { CLEAN_ENV } from '../support/project';
import { testWith } from '../support/tools';
import { at, build, CASE, SOURCES } from './property-cases';
import { Checkout, copyOf, isAmongOutputs } from './property-checkout';
import { printed, remove, snapshot } from './support';

const { PROPERTY_CASES = 2, PROPERTY_SEED = 1 } = process.env;
const SEEDS = Array.from({ length: Number(PROPERTY_CASES) }, (_, n) => Number(PROPERTY_SEED) + n);

/** An install that lies dormant leaves nothing, which is its purpose. */
const filesOf = ({ dir }) =>
  Object.fromEntries(
    Object.entries(snapshot(dir)).filter(([name]) => !/^(node_modules\/|dagrun\.yml)/.test(name)),
  );

/** No script writes to such a name. */
const isUsersOnly = (name) => name.includes('.mine');

const holds = (project, name, text) => project.exists(name) && project.read(name) === text;

function tasksOf(result) {
  if (!result.report) throw new Error(`The run left no report:\n${printed(result)}`);
  return result.report.tasks;
}

function verdictOf(result) {
  const isSpared = (id, status) => status === 'cached' || (id === 'install' && status === 'skipped');
  const statuses = tasksOf(result).map(({ id, status }) => [id, isSpared(id, status) ? 'success' : status]);
  return { code: result.code, ...Object.fromEntries(statuses) };
}

function note({ history }, title, result) {
  const outcome = ({ id, status, cache }) => `${id} ${status}${cache?.miss ? ` (${cache.miss})` : ''}`;
  const warnings = printed(result).match(/^warning.*/gim) ?? [];
  history.push(`${title}: ${tasksOf(result).map(outcome).join(', ')}`, ...warnings);
}

/**
 * A task's earlier outputs may be deleted before it runs. So the uncached run starts without the generated files that
 * the cached one has done away with, and makes again any that should not have gone. The user's files all stay.
 */
function removeDeletedOutputs(twin, remaining, saved) {
  for (const name of Object.keys(filesOf(twin)).reverse()) {
    if (name in remaining || !isAmongOutputs(name)) continue;
    const stays = name.endsWith('/')
      ? fs.readdirSync(twin.path(name)).length > 0
      : saved.has(name) && holds(twin, name, saved.get(name));
    if (!stays) remove(twin, name);
  }
}

/** The scripts one after another, which is quicker than `--cache false` and shares no mistake with dagrun. */
function runUncached(twin, env, target) {
  const verdict = { code: 0 };
  const options = { cwd: twin.dir, env: { ...CLEAN_ENV, ...env } };
  const graph = JSON.parse(twin.read('dagrun.yml'));
  const leadsTo = (id, last) => id === last || graph[last].needs?.some((need) => leadsTo(id, need));
  for (const [id, { needs = [], run }] of Object.entries(graph)) {
    if (target && !leadsTo(id, target)) continue;
    if (needs.some((need) => verdict[need] !== 'success')) verdict[id] = 'skipped';
    else verdict[id] = spawnSync('bash', ['-ec', run], options).status === 0 ? 'success' : 'failure';
    if (verdict[id] === 'failure') verdict.code = 1;
  }
  return verdict;
}

async function compareWithUncached(checkout, args, target) {
  const { project, env, saved } = checkout;
  const twin = copyOf(project);
  const result = await runInProcess(project, [...args, ...(target ? [target] : [])], env);
  note(checkout, `run ${target ?? 'all'}`, result);
  const files = filesOf(project);
  removeDeletedOutputs(twin, files, saved);
  const verdict = runUncached(twin, env, target);
  expect({ ...verdictOf(result), files }).toEqual({ ...verdict, files: filesOf(twin) });
  return result;
}

/** Whether nothing could tell the user's write from that of the waiting task. */
function passesForOutput(name, id, point, isObserved) {
  // A trace says which paths a task wrote, but not what or when. An install that builds does the work of t0.
  if (isObserved)
    return point === 'end' && name.includes(`/${id.replace('install', 't0')}.`) && !isUsersOnly(name);
  return id === 'install' || name.includes(`/${id}.`);
}

/** Such a run has no one right outcome, but must lose nothing, and must store nothing that misleads a later one. */
async function interrupt(checkout, args, interruption, isObserved) {
  const { task, changes, otherRun, isUndone } = interruption;
  const { project, machine, env, saved } = checkout;
  const id = at(checkout.ids, task);
  const point = id === 'install' ? 'end' : interruption.point;
  const hold = `state/hold-${id}-${point}`;
  machine.write({ [hold]: '' });
  const running = project.startRun([...args, '--logs', 'live', '--concurrency', '1'], { env });
  // The task may hit or be skipped, and so never wait.
  if (await running.printed('waiting').catch(() => false)) {
    checkout.history.push(`${id} waits at its ${point}`);
    checkout.isOffLimits = (name) => passesForOutput(name, id, point, isObserved);
    const edits = checkout.edits.length;
    for (const change of changes) checkout.apply(change);
    checkout.isOffLimits = () => false;
    if (otherRun)
      note(checkout, `cache ${otherRun}`, await project.run([...args, '--cache', otherRun], { env }));
    while (isUndone && checkout.edits.length > edits) checkout.apply(['revert']);
  }
  // As the formatter leaves them.
  const sources = () => SOURCES.map((name) => project.exists(name) && project.read(name).replace('33', '3'));
  const written = sources();
  machine.write({ 'state/go': '' });
  note(checkout, 'interrupted run', await running.done);
  remove(machine, hold, 'state/go');
  const lost = [...saved].filter(([name, text]) => isUsersOnly(name) && !holds(project, name, text));
  expect({ lost, sources: sources() }).toEqual({ lost: [], sources: written });
}

async function play(checkout, { usersFiles, rounds }, isObserved) {
  const args = isObserved ? [] : ['--observe', 'false'];
  for (const change of usersFiles) checkout.apply(change);
  await compareWithUncached(checkout, args);
  for (const { changes, interruption, target } of rounds) {
    for (const change of changes) checkout.apply(change);
    if (interruption) {
      // A new value makes every task run.
      if (interruption.allMiss) checkout.apply(['setVariable', `value ${checkout.history.length}`]);
      await interrupt(checkout, args, interruption, isObserved);
      for (const change of interruption.afterwards) checkout.apply(change);
    }
    await compareWithUncached(
      checkout,
      args,
      target === undefined ? undefined : at(checkout.targets, target),
    );
  }

  // A cache that never hit would get this far too.
  checkout.apply(['freshCheckout']);
  await compareWithUncached(checkout, args);
  checkout.apply(['freshCheckout']);
  const last = await compareWithUncached(checkout, args);
  // `tidy` may have to delete an uncached task's file, which a restore must not do.
  // Git does not ignore `gen`, so its files can count for a task that runs beside their writer.
  const misses = tasksOf(last).filter(
    ({ id, status, cache }) =>
      cache && status === 'success' && id !== 'tidy' && !cache.miss.startsWith('gen/'),
  );
  expect(misses).toEqual([]);
}

async function check(seed, isObserved) {
  const [{ graph, ...history }] = await fc.sample(CASE, { seed, numRuns: 1, unbiased: true });
  const checkout = new Checkout(build(graph, isObserved));
  try {
    await play(checkout, history, isObserved);
  } catch (error) {
    const story = [JSON.stringify(graph), ...checkout.history].join('\n');
    throw new Error(`${error.message}\n\n${story}`, { cause: error });
  }
}

const canTrace = () => spawnSync('strace', ['true']).status === 0;

testWith('strace', canTrace).each(SEEDS)('observed, seed %i', (seed) => check(seed, true));
test.each(SEEDS)('unobserved, seed %i', (seed) => check(-seed, false));
