// Runs a workflow under act, on this machine, in a network namespace that has only loopback.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { commitAll } from '../support/commit';
import { CLEAN_ENV, ROOT, start, temporaryFolder } from '../support/project';
import { testWith } from '../support/tools';

const WORKFLOW = '.github/workflows/test.yml';
const UNSHARE = ['unshare', process.getuid?.() === 0 ? '-n' : '-rn'];
const ISOLATED = [...UNSHARE, 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];

export const actWorks = () => spawnSync(ISOLATED[0], [...ISOLATED.slice(1), 'act', '--version']).status === 0;
export const testWithAct = testWith('act and a network namespace', actWorks);

/** A workflow of one job, `main`, that checks out and then runs these steps. JSON is YAML too. */
export function workflowOf(...steps) {
  const job = { 'runs-on': 'ubuntu-latest', steps: [{ uses: 'actions/checkout@v7' }, ...steps] };
  return JSON.stringify({ on: 'push', jobs: { main: job } }, null, 2);
}

function copyAction(folder) {
  for (const name of ['action.yml', 'dist'])
    fs.cpSync(path.join(ROOT, name), path.join(folder, name), { recursive: true });
  return folder;
}

/** What act logged, sorted by kind. */
function digest(entries) {
  const commands = (...names) => entries.filter((entry) => names.includes(entry.command));
  const pairs = (name) => Object.fromEntries(commands(name).map((entry) => [entry.name, entry.arg]));
  return {
    log: entries.map((entry) => (entry.raw_output ? entry.msg : '')).join(''),
    outputs: pairs('set-output'),
    summary: commands('summary')
      .map((entry) => entry.content)
      .join(''),
    annotations: commands('error', 'warning', 'notice').map((entry) => ({
      level: entry.command,
      message: entry.arg,
      ...entry.kvPairs,
    })),
    result: entries.findLast((entry) => entry.stepResult)?.stepResult,
  };
}

let runId = 0;

/**
 * Commits the project and runs the workflow on a fresh copy of it, with a new run id. Steps reach the
 * built Action as `./`, which puts it in the project, or as `OWNER/dagrun@v1`, which does not.
 *
 * Gives act's exit `code`, the `transcript` of all that it showed, `jobs` (results by job name) and
 * `step(id, job?)`, which has that step's `result`, `log`, `outputs`, `summary` and `annotations`.
 *
 * @param options.cache the cache service's folder: give two runs the same one to keep it
 * @param options.args more arguments for act, such as `--secret NAME=value`
 */
export async function runWorkflow(project, workflow, { cache = temporaryFolder(), args = [] } = {}) {
  // act keeps its settings and each job's files under the home folder.
  const home = temporaryFolder();
  const env = { ...CLEAN_ENV, HOME: home, XDG_CACHE_HOME: home, XDG_CONFIG_HOME: home };
  if (/uses"?: "?\.\//.test(workflow)) copyAction(project.dir);
  project.write({ [WORKFLOW]: workflow });
  commitAll(project.dir);

  const flags = {
    workflows: WORKFLOW,
    platform: 'ubuntu-latest=-self-hosted',
    'local-repository': `OWNER/dagrun@v1=${copyAction(temporaryFolder())}`,
    'cache-server-addr': '127.0.0.1',
    'cache-server-path': cache,
    'artifact-server-addr': '127.0.0.1',
    'artifact-server-path': temporaryFolder(),
    env: `GITHUB_RUN_ID=${++runId}`,
  };
  const argv = [...ISOLATED, 'act', 'push', '--json', '--action-offline-mode', ...args];
  argv.push(...Object.entries(flags).map(([name, value]) => `--${name}=${value}`));
  const { code, stdout, stderr } = await start(argv, {
    cwd: project.dir,
    env: { ...env, ACT_DISABLE_VERSION_CHECK: '1', DO_NOT_TRACK: '1' },
  }).done;

  const entries = stdout
    .split('\n')
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line));
  if (entries.length === 0) throw new Error(`act ran no job:\n${stderr}`);
  const jobOf = (entry) => entry.job.slice(entry.job.indexOf('/') + 1).trim();
  return {
    code,
    transcript: entries.map((entry) => entry.msg.trimEnd()).join('\n'),
    jobs: Object.fromEntries(
      entries.filter((entry) => entry.jobResult).map((entry) => [jobOf(entry), entry.jobResult]),
    ),
    step: (id, job?) =>
      digest(entries.filter((entry) => entry.stepID?.[0] === id && (!job || jobOf(entry) === job))),
  };
}
