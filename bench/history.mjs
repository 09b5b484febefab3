// A history of commits, replayed as CI sees it: a new checkout for each, with only the caches kept.
//
// A job is the install and every build and test. Each contender keeps its cache in a local folder, and installs
// from a warm store, so no time goes to the network.
import fs from 'node:fs';
import path from 'node:path';
import { generateHistory, KINDS } from './generate-history.mjs';
import { runDagrun, warnUnlessObserved } from './measure.mjs';
import { ENV, figure, peer, peerCommand, printTable, remove, run, temporaryFolder } from './support.mjs';

export const peers = ['turbo', 'pnpm'];

export const options = {
  packages: { default: 16, quick: 7, help: 'Packages, with two tasks each; secretlint builds 54' },
  work: { default: 50, quick: 0, help: 'Milliseconds of CPU time that a task computes for' },
  seed: { default: 1, help: 'Orders the commits' },
  count: { default: false, help: 'Only count tasks: they do no work, and Turborepo only hashes' },
};

function dagrun(observe) {
  const DAGRUN_DIR = temporaryFolder();
  return async (cwd, env) => {
    const { ms, ran } = await runDagrun(cwd, ['--observe', observe], { ...env, DAGRUN_DIR });
    return { ms, tasks: ran.filter((id) => id !== 'install').length, built: builtFiles(cwd) };
  };
}

const turbo = (cwd, env, ...flags) => run(peerCommand('turbo', cwd, ['run', 'build', 'test', ...flags], env));

function turborepo() {
  const cache = temporaryFolder();
  return async (cwd, env) => {
    const install = await run(peerCommand('pnpm', cwd, ['install', '--frozen-lockfile'], env));
    const { ms, output } = await turbo(cwd, env, `--cache-dir=${cache}`);
    const [, cached, total] = /Cached: +(\d+) cached, (\d+) total/.exec(output());
    return { ms: install.ms + ms, tasks: total - cached, built: builtFiles(cwd) };
  };
}

/** Turborepo runs exactly the tasks whose hashes are new. */
function turborepoHashes() {
  const known = new Set();
  return async (cwd, env) => {
    const text = (await turbo(cwd, env, '--dry=json')).output();
    const before = known.size;
    for (const { taskId, hash } of JSON.parse(text.slice(text.search(/^\{/m))).tasks)
      known.add(taskId + hash);
    return { ms: 0, tasks: known.size - before };
  };
}

/** The names and contents of everything that was built, as one text. */
function builtFiles(cwd) {
  const list = (folder) =>
    fs
      .readdirSync(path.join(cwd, folder))
      .sort()
      .map((name) => path.join(folder, name));
  return list('packages')
    .flatMap((folder) => list(`${folder}/lib`))
    .map((file) => `${file}\n${fs.readFileSync(path.join(cwd, file), 'utf8')}`)
    .join('\n');
}

async function checkOut(origin, id, cwd) {
  remove(cwd);
  await run({ argv: ['git', 'clone', '--quiet', '--no-checkout', origin, cwd] });
  await run({ argv: ['git', 'checkout', '--quiet', id], cwd });
}

/** For each commit, its `kind` and the contenders' `jobs`. They take turns, so a slow spell falls on all. */
async function replay({ folder, commits }, contenders) {
  const cwd = temporaryFolder();
  const PATH = [path.dirname(peer('pnpm')), ENV.PATH].join(path.delimiter);
  const results = [];
  for (const { id, kind } of commits) {
    const jobs = [];
    for (const job of contenders) {
      await checkOut(folder, id, cwd);
      // There is only one Node here. A new one would change all of dagrun's keys and none of Turborepo's,
      // and so does this variable.
      const NODE_VERSION = fs.readFileSync(path.join(cwd, '.node-version'), 'utf8').trim();
      jobs.push(await job(cwd, { CI: 'true', PATH, NODE_VERSION }));
    }
    if (new Set(jobs.flatMap(({ built }) => built ?? [])).size > 1)
      throw new Error(`The contenders left different files after commit ${results.length}: ${kind}`);
    results.push({ kind, jobs });
  }
  return results;
}

export default async function history(settings) {
  await warnUnlessObserved();
  const { packages, count } = settings;
  const work = count ? 0 : settings.work;
  const contenders = {
    dagrun: dagrun('auto'),
    'dagrun, not observed': dagrun('false'),
    Turborepo: count ? turborepoHashes() : turborepo(),
  };
  const names = Object.keys(contenders);
  const [first, ...rest] = await replay(
    await generateHistory({ ...settings, work }),
    Object.values(contenders),
  );

  const sum = (commits, field) =>
    names.map((_, n) => commits.reduce((all, { jobs }) => all + jobs[n][field], 0));
  const row = (title, commits) => {
    const times = sum(commits, 'ms').map((ms) => (count ? '' : ` in ${figure(ms, 'ms')}`));
    return [title, commits.length, ...sum(commits, 'tasks').map((tasks, n) => tasks + times[n])];
  };
  const ratios = (title, field) => {
    const totals = sum(rest, field);
    return [title, '', ...totals.map((total) => figure(totals.at(-1) / total, '×'))];
  };
  const ofKind = (kind) => rest.filter((commit) => commit.kind === kind);
  printTable(
    count
      ? `Tasks run, of ${2 * packages} in a job`
      : `Tasks run and whole-job time, with ${2 * packages} tasks that compute for ${work} ms`,
    ['Commit', 'Jobs', ...names],
    [
      ...KINDS.map((kind) => row(kind, ofKind(kind))),
      row('**In all**', rest),
      ratios("**Turborepo's tasks ÷ these**", 'tasks'),
      ...(count ? [] : [ratios("**Turborepo's time ÷ this**", 'ms')]),
      row('The first job, with empty caches (not in the sums)', [first]),
    ],
  );
}
