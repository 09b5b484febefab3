import fs from 'node:fs';
import fc from 'fast-check';
import { commitAll } from '../support/commit';
import { Project } from '../support/project';
import { remove, snapshot, verdicts } from './support';

const GRAPH = {
  build: { packages: '*', needs: '^build', outputs: 'dist/**', cache: { upstream: 'outputs' } },
  // Its output is not ignored, and only a variable tells one version from another.
  pack: {
    needs: 'build',
    run: 'mkdir -p out; ls -R packages/*/dist > "out/list$FLAVOUR"',
    inputs: [],
    outputs: 'out/*',
    cache: true,
  },
};

/** Each build copies its own sources without comments, and what it needs of its dependencies. */
const copy = (from) =>
  `mkdir -p dist && cp -a src dist && find dist -type f -exec sed -i /^#/d {} + && ${from}`;
const PACKAGES = {
  text: {},
  base: { scripts: { build: copy('echo "${FLAVOUR-unset}" > dist/flavour') } },
  app: {
    dependencies: { base: '*', text: '*' },
    scripts: { build: copy('cp -a ../base/dist dist/base && cp -a ../text/src dist/text') },
  },
};
const OUTPUTS = ['packages/base/dist', 'packages/app/dist', 'out'];

const source = fc.tuple(fc.constantFrom(...Object.keys(PACKAGES)), fc.constantFrom('a', 'b', 'sub/c'));
const file = source.map(([name, rest]) => `packages/${name}/src/${rest}`);
const step = fc.oneof(
  fc.tuple(fc.constant('edit'), file, fc.constantFrom('1\n', '2\n', '1\n# comment\n')),
  fc.tuple(fc.constant('rename'), file, file),
  fc.tuple(fc.constant('remove'), fc.oneof(file, fc.constantFrom(...OUTPUTS, 'packages/app/dist/src/a'))),
  fc.tuple(fc.constant('chmod'), file, fc.constantFrom(0o644, 0o755, 0o600)),
  fc.tuple(fc.constant('set'), fc.constantFrom(undefined, '', 'x')),
  fc.tuple(
    fc.constant('edit'),
    fc.constantFrom('packages/base/dist/flavour', 'packages/app/dist/stale'),
    fc.constant('junk'),
  ),
);

const STEPS = {
  edit: (project, name, text) => project.write({ [name]: text }),
  rename: (project, from, to) => {
    if (from === to || !project.exists(from)) return;
    project.write({ [to]: '' });
    fs.renameSync(project.path(from), project.path(to));
  },
  remove,
  chmod: (project, name, mode) => project.exists(name) && fs.chmodSync(project.path(name), mode),
  set: (project, value) => (project.env = { FLAVOUR: value }),
};

function newWorkspace() {
  const project = new Project({
    'dagrun.yml': GRAPH,
    '.gitignore': 'dist',
    'package.json': { workspaces: ['packages/*'] },
  });
  for (const [name, manifest] of Object.entries(PACKAGES)) {
    project.write({
      [`packages/${name}/package.json`]: { name, version: '1.0.0', ...manifest },
      [`packages/${name}/src/a`]: '1\n',
    });
  }
  commitAll(project.dir);
  return project;
}

async function cleanBuild(project) {
  const clean = new Project();
  fs.cpSync(project.dir, clean.dir, { recursive: true, filter: (name) => !/\/\.(git|dagrun)$/.test(name) });
  remove(clean, ...OUTPUTS);
  await verdicts(clean, project.env, ['--cache', 'false']);
  return snapshot(clean.dir);
}

test('after any changes, a cached run leaves the same files as a clean uncached one', async () => {
  const seen = { hits: 0, misses: 0 };
  const rounds = fc.array(fc.array(step, { minLength: 1, maxLength: 2 }), { minLength: 7, maxLength: 7 });
  const property = fc.asyncProperty(rounds, async (changes) => {
    const project = newWorkspace();
    for (const steps of [[], ...changes]) {
      for (const [name, ...args] of steps) STEPS[name](project, ...args);
      const expected = cleanBuild(project);
      for (const verdict of Object.values(await verdicts(project, project.env)))
        seen[verdict === 'hit' ? 'hits' : 'misses']++;
      expect(snapshot(project.dir)).toEqual(await expected);
    }
  });
  await fc.assert(property, { seed: 5, numRuns: 5, endOnFailure: true });
  expect(Math.min(seen.hits, seen.misses)).toBeGreaterThan(20);
});
