// Whole jobs on a fresh checkout against Turborepo, and an installed, fully cached run against Nx and Turborepo.
//
// Installs read a warm local cache and the Actions cache is on loopback, so no time goes to the network.
import fs from 'node:fs';
import path from 'node:path';
import { bundleCacheStep, cacheStep, startCacheService } from './cache-service.mjs';
import { generateWorkspace, workspaceFiles } from './generate-workspace.mjs';
import { warnUnlessObserved } from './measure.mjs';
import {
  action,
  cli,
  compare,
  ENV,
  figure,
  peer,
  peerCommand,
  peerModules,
  printTable,
  printTargets,
  printTimes,
  remove,
  run,
  temporaryFolder,
  writeFiles,
} from './support.mjs';

export const peers = ['turbo', 'pnpm', 'nx'];

export const options = {
  packages: { default: 60, quick: 6, help: 'Packages, with a build and a test each' },
  runs: { default: 1, help: 'Turns for each job on a filled cache' },
  only: { default: 'both', help: '`jobs` for the whole jobs, or `installed` for the installed run' },
};

const INSTALL = ['npm', 'ci', '--offline', '--no-audit', '--no-fund'];
const TOOLS = { '@types/node': '26.6.13', eslint: '10.17.0', prettier: '3.10.3', typescript: '6.0.3' };
const TURBO = ['run', 'build', 'test', '--concurrency=4'];

/** Fills npm's own cache. */
export async function prepare({ only }) {
  if (only === 'installed') return;
  bundleCacheStep();
  const cwd = temporaryFolder({ 'package.json': { devDependencies: TOOLS } });
  // The two commands keep the registry's answers apart, and either's may be out of date.
  for (const command of ['install', 'ci']) await run({ argv: ['npm', command, '--prefer-online'], cwd });
}

const sourceOf = (name, dependencies) =>
  [
    ...dependencies.map((dependency) => `import { weight as ${dependency} } from '${dependency}';`),
    `export const weight: number = ${[name.length, ...dependencies].join(' + ')};\n`,
  ].join('\n');

/** Turns the generated packages into TypeScript projects, each with a test that loads its build. */
async function typeScriptFiles(size) {
  const version = (await run({ argv: ['npm', '--version'], cwd: temporaryFolder() })).output().trim();
  const plain = workspaceFiles({ size, manager: `npm@${version}` });
  const files = { 'package.json': { ...plain['package.json'], devDependencies: TOOLS } };
  const compilerOptions = {
    module: 'nodenext',
    lib: ['es5'],
    types: [],
    skipLibCheck: true,
    declaration: true,
    removeComments: true,
    rootDir: 'src',
    outDir: 'dist',
  };
  for (let index = 0; index < size; index++) {
    const folder = `packages/p${index}`;
    const manifest = plain[`${folder}/package.json`];
    files[`${folder}/package.json`] = {
      ...manifest,
      main: 'dist/index.js',
      scripts: { build: 'tsc', test: 'node test.js' },
    };
    files[`${folder}/tsconfig.json`] = { compilerOptions, files: ['src/index.ts'] };
    files[`${folder}/src/index.ts`] = sourceOf(manifest.name, Object.keys(manifest.dependencies));
    files[`${folder}/test.js`] = `require('node:assert').ok(require('./dist').weight > 0);\n`;
  }
  return files;
}

function dagrunJob(observe, cache = true) {
  const tasks = JSON.stringify({
    install: {
      run: INSTALL.join(' '),
      inputs: ['*lock*', '**/package.json'],
      'on-demand': true,
    },
    build: { packages: '*', needs: ['install', '^build'], outputs: 'dist/**', cache },
    test: { packages: '*', needs: 'build', cache },
  });
  return ({ cwd, env }) => action(cwd, { tasks, observe, concurrency: 4 }, env);
}

/** Install, restore its cache folder, run, and save the folder under the new commit's key. */
function turboJob(inputs) {
  const tasks = {
    build: { dependsOn: ['^build'], outputs: ['dist/**'], inputs },
    test: { dependsOn: ['build'], inputs },
  };
  return (job) => {
    const { cwd, env } = job;
    writeFiles(cwd, { 'turbo.json': { tasks } });
    return [
      cacheStep('restore', '.turbo', env.GITHUB_RUN_ID, job),
      { argv: INSTALL, cwd, env },
      peerCommand('turbo', cwd, TURBO, env),
      cacheStep('save', '.turbo', env.GITHUB_RUN_ID, job),
    ];
  };
}

const JOBS = {
  dagrun: dagrunJob('auto'),
  'dagrun, not observed': dagrunJob('false'),
  'dagrun, not observed, upstream: outputs': dagrunJob('false', { upstream: 'outputs' }),
  Turborepo: turboJob(),
  'Turborepo, dependencyOutputs': turboJob([
    '$TURBO_DEFAULT$',
    { mode: 'dependencyOutputs', globs: ['dist/**'] },
  ]),
};

async function wholeJobs(size, runs) {
  const origin = await generateWorkspace({ size, files: await typeScriptFiles(size) });
  const service = await startCacheService();
  const cwd = temporaryFolder();
  let runId = 0;

  /** Sets the stage for a job: a fresh checkout with `edit` committed, and the cache that the last job on main left. */
  const stage = async (entries, [file, text] = []) => {
    remove(cwd);
    // As with actions/checkout, the objects arrive in a pack.
    await run({ argv: ['git', 'clone', '--quiet', '--no-local', origin, cwd], cwd: origin });
    if (file) fs.appendFileSync(path.join(cwd, file), text);
    await run({ argv: ['git', 'add', '.'], cwd });
    service.entries = [...entries];
    const github = { GITHUB_REF: 'refs/heads/main', GITHUB_RUN_ID: String(++runId), GITHUB_WORKSPACE: cwd };
    return {
      cwd,
      env: { ACTIONS_CACHE_URL: service.url, ACTIONS_RUNTIME_TOKEN: 'none', ...github },
    };
  };
  const check = () => {
    if (!fs.existsSync(path.join(cwd, `packages/p${size - 1}/dist/index.js`)))
      throw new Error('Nothing was built');
  };
  const contenders = (stageOf) =>
    Object.fromEntries(
      Object.entries(JOBS).map(([name, job]) => [name, async () => job(await stageOf(name))]),
    );

  const primed = {};
  const keep = (_, name) => (primed[name] = service.entries);
  const times = {
    'Empty cache': await compare(
      contenders(() => stage([])),
      { runs: 1, warmups: 0, check: keep },
    ),
  };
  const changes = {
    'No change': [],
    'A base changed, same output': ['packages/p0/src/index.ts', '// A comment.\n'],
  };
  for (const [title, edit] of Object.entries(changes)) {
    times[title] = await compare(
      contenders((name) => stage(primed[name], edit)),
      { runs, warmups: 0, check },
    );
  }

  const rows = Object.entries(times).map(([title, row]) => [
    title,
    ...Object.values(row).map((ms) => figure(ms, 'ms')),
  ]);
  printTable(`A whole job: ${size} TypeScript packages, npm`, ['Commit', ...Object.keys(JOBS)], rows);
  const target = (title, name, atLeast) => ({
    name: `${title}: speed of "${name}" against Turborepo`,
    value: times[title].Turborepo / times[title][name],
    atLeast,
  });
  return [target('No change', 'dagrun', 3), target('A base changed, same output', 'dagrun', 5)];
}

async function installedRun(size, runs) {
  const targetDefaults = {
    build: { dependsOn: ['^build'], outputs: ['{projectRoot}/dist'], cache: true },
    test: { dependsOn: ['build'], cache: true },
  };
  const cwd = await generateWorkspace({
    size,
    program: peer('pnpm'),
    cache: true,
    files: { 'nx.json': { targetDefaults, analytics: false } },
  });
  fs.mkdirSync(path.join(cwd, 'node_modules'), { recursive: true });
  fs.symlinkSync(path.join(peerModules('nx'), 'nx'), path.join(cwd, 'node_modules/nx'));
  const env = { PATH: [path.dirname(peer('pnpm')), ENV.PATH].join(path.delimiter) };
  const commands = {
    dagrun: cli(cwd, [], env),
    Turborepo: peerCommand('turbo', cwd, TURBO, env),
    Nx: peerCommand('nx', cwd, ['run-many', '--targets=build,test'], env),
  };
  for (const command of Object.values(commands)) await run(command);

  const allHit = {
    dagrun: `${2 * size} cached`,
    Turborepo: 'FULL TURBO',
    Nx: new RegExp(`${2 * size}(/| out of )${2 * size}`),
  };
  const check = (output, name) => {
    if (!output.match(allHit[name]))
      throw new Error(`${name} did not hit everything:\n${output.slice(-1000)}`);
  };
  const contenders = Object.entries(commands).map(([name, command]) => [name, () => command]);
  const times = await compare(Object.fromEntries(contenders), { runs, check });
  printTimes(`Installed and fully cached: ${2 * size} tasks`, times);
  return { name: 'Fully cached: time against Nx', value: times.dagrun / times.Nx, atMost: 0.5 };
}

export default async function cache({ packages, runs, only, quick }) {
  await warnUnlessObserved();
  printTargets('Targets', [
    ...(only === 'jobs' ? [] : [await installedRun(packages, quick ? 1 : 7)]),
    ...(only === 'installed' ? [] : await wholeJobs(packages, runs)),
  ]);
}
