// A pnpm monorepo shaped like secretlint/secretlint, and a history with the same mix of commits.
import fs from 'node:fs';
import path from 'node:path';
import { randomFrom } from './generate-monorepo.mjs';
import { DEPENDENCIES, dependencyFiles, LIBRARIES } from './generate-tools.mjs';
import { commitAll } from './generate-workspace.mjs';
import { startRegistry } from './registry.mjs';
import { peer, run, temporaryFolder, writeFiles } from './support.mjs';

/**
 * secretlint's 60 commits up to 18346ba3, classified by their diffs. One that bumps several things counts as the
 * bump that reaches the most tasks. None changed only documentation.
 */
const MIX = [
  [13, 'A workflow', (repo) => repo.append('.github/workflows/ci.yml', '# A newer action.')],
  [10, 'Bump of a root tool that no task loads', (repo) => repo.bump('root-tool')], // turbo
  [9, 'A new range, with the same version installed', (repo) => repo.raiseRange()], // tsx, turbo
  [6, "Bump of one package's library", (repo) => repo.bump(repo.pick(LIBRARIES))], // p-map, js-yaml, bn.js…
  [5, 'Bump of what most tests load', (repo) => repo.bump('loader')], // tsx
  [4, 'Bump of what a fifth of the tests load', (repo) => repo.bump('test-runner')], // vitest
  [3, "Bump of one build's tool", (repo) => repo.bump('bundler')], // rollup
  [3, "The root's `packageManager`", (repo) => repo.versions.manager++],
  [2, 'Bump of what every build loads', (repo) => repo.bump('platform-types')], // @types/node
  [2, 'A release: every version', (repo) => repo.versions.release++],
  [2, "A package's source and test", (repo) => repo.editPackage()],
  [1, 'A new Node', (repo) => repo.versions.node++],
];

/** The graph of the README, with the `outputs` that a run needs if it is not observed. */
const GRAPH = `install: { run: pnpm install --frozen-lockfile, inputs: [pnpm-lock.yaml, pnpm-workspace.yaml, .npmrc], on-demand: true }
build: { packages: '*', needs: [install, ^build], outputs: lib/**, cache: true }
test: { packages: '*', needs: build, cache: true }
`;

/** Three shared packages, many rules, a preset that bundles the rules, and a command line. */
function describePackages(size) {
  if (size < 7) throw new Error('The history needs at least 7 packages.');
  const rules = Array.from({ length: size - 5 }, (_, n) => ({
    name: `rule-${n}`,
    uses: ['types', ...LIBRARIES.slice(1).slice(n, n + 1)],
    testsUse: ['tester'],
  }));
  return [
    { name: 'types', uses: [] },
    { name: 'core', uses: ['types'] },
    { name: 'tester', uses: ['core', 'types'] },
    ...rules,
    { name: 'preset', uses: rules.map(({ name }) => name), build: 'bundler' },
    { name: 'cli', uses: ['core', 'preset', LIBRARIES[0]] },
  ].map((one, n) => ({
    testsUse: [],
    build: 'compiler',
    test: n % 5 === 2 ? 'test-runner' : 'loader',
    ...one,
  }));
}

function sourceFiles({ name, uses, testsUse }) {
  const parts = ['./parse', './check', './report'];
  const sizes = (names) => names.map((each) => `require('${each}').size`).join(' + ');
  const folder = `packages/${name}`;
  return {
    ...Object.fromEntries(parts.map((part) => [`${folder}/src/${part}.js`, 'exports.size = 1;\n'])),
    [`${folder}/src/index.js`]: `exports.size = ${sizes([...parts, ...uses])};\n`,
    [`${folder}/test/index.js`]: `require('node:assert').ok(${sizes(['../src', ...testsUse])} > 0);\n`,
    [`${folder}/README.md`]: `# ${name}\n`,
  };
}

const specifiers = (names) =>
  Object.fromEntries(names.map((name) => [name, DEPENDENCIES.includes(name) ? 'catalog:' : 'workspace:*']));

class Repository {
  versions = { manager: 0, release: 0, node: 0 };
  /** By dependency, the `minor` and `patch` of its range. Every published version has patch 99. */
  ranges = {};
  edits = 0;
  store = temporaryFolder();

  constructor({ packages, work }, random, registry) {
    Object.assign(this, { packages: describePackages(packages), work, random, registry });
    const tasks = { build: { dependsOn: ['^build'], outputs: ['lib/**'] }, test: { dependsOn: ['build'] } };
    this.folder = temporaryFolder({
      '.github/workflows/ci.yml': 'name: CI\n',
      '.gitignore': 'node_modules\nlib\n.turbo\n',
      '.npmrc': `registry=${registry.url}\n`,
      'compiler.json': { banner: "'use strict';\n" },
      'dagrun.yml': GRAPH,
      'turbo.json': { tasks },
      ...Object.assign({}, ...this.packages.map(sourceFiles)),
    });
  }

  pick(choices) {
    return choices[this.random.between(0, choices.length)];
  }

  append(file, line) {
    fs.appendFileSync(path.join(this.folder, file), `${line}\n`);
  }

  async bump(name) {
    const minor = (this.ranges[name]?.minor ?? 0) + 1;
    this.ranges[name] = { minor, patch: 0 };
    await this.registry.publish(dependencyFiles(name, `1.${minor}.99`, this.work));
  }

  raiseRange() {
    this.ranges[this.pick(['loader', 'root-tool'])].patch++;
  }

  /** secretlint's two were to a rule and to the command line. */
  editPackage() {
    const name = this.edits++ % 2 === 0 ? 'rule-0' : 'cli';
    this.append(`packages/${name}/src/check.js`, `exports.fix${this.edits} = true;`);
    this.append(`packages/${name}/test/index.js`, `require('../src/check').fix${this.edits}.valueOf();`);
  }

  manifests() {
    const version = `1.0.${this.versions.release}`;
    const catalog = Object.entries(this.ranges).map(
      ([name, { minor, patch }]) => `  ${name}: ^1.${minor}.${patch}\n`,
    );
    const manifest = ({ name, uses, testsUse, build, test }) => ({
      name,
      version,
      main: 'lib/index.js',
      scripts: { build, test },
      dependencies: specifiers(uses),
      devDependencies: specifiers([build, test, 'loader', 'platform-types', ...testsUse]),
    });
    return {
      '.node-version': `24.${this.versions.node}.0\n`,
      'package.json': {
        name: 'root',
        private: true,
        version,
        // `pmOnFail` lets the one pnpm that is installed stand for all of these.
        packageManager: `pnpm@12.0.${this.versions.manager}`,
        devDependencies: specifiers(['root-tool', 'test-runner']),
      },
      'pnpm-workspace.yaml':
        `packages: [packages/*]\npmOnFail: ignore\nstoreDir: ${this.store}/store\ncacheDir: ${this.store}/cache\n` +
        `catalog:\n${catalog.join('')}`,
      ...Object.fromEntries(this.packages.map((one) => [`packages/${one.name}/package.json`, manifest(one)])),
    };
  }

  /** Installing updates the lockfile, and fills pnpm's store for every contender alike. */
  async commit(kind) {
    const cwd = writeFiles(this.folder, this.manifests());
    await run({ argv: [peer('pnpm'), 'install', '--no-frozen-lockfile'], cwd });
    await commitAll(cwd, kind);
    const id = (await run({ argv: ['git', 'rev-parse', 'HEAD'], cwd })).output().trim();
    return { id, kind };
  }
}

export const KINDS = MIX.map(([, kind]) => kind);

/**
 * Gives the repository's `folder` and its `commits`, each with an `id` and a `kind`. The first is the start.
 * @param settings.quick one commit of each kind
 */
export async function generateHistory(settings) {
  const random = randomFrom(settings.seed);
  const repo = new Repository(settings, random, await startRegistry());
  for (const name of DEPENDENCIES) await repo.bump(name);
  const commits = [await repo.commit('Start')];

  const changes = MIX.flatMap(([count, ...change]) => Array(settings.quick ? 1 : count).fill(change));
  while (changes.length > 0) {
    const [[kind, change]] = changes.splice(random.between(0, changes.length), 1);
    await change(repo);
    commits.push(await repo.commit(kind));
  }
  return { folder: repo.folder, commits };
}
