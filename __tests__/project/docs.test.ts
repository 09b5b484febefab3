import fs from 'node:fs';
import path from 'node:path';
import { parse } from 'yaml';
import { Project, ROOT, start } from '../support/project';
import { testWith } from '../support/tools';

const read = (file) => fs.readFileSync(path.resolve(ROOT, file), 'utf8');
const filesIn = (folder, ending) =>
  fs
    .readdirSync(path.join(ROOT, folder))
    .filter((file) => file.endsWith(ending))
    .map((file) => `${folder}/${file}`);

const PAGES = ['README.md', 'CONTRIBUTING.md', ...filesIn('docs', '.md')];
const FENCE = /^( *)(`{3,})(\w*).*\n([^]*?)^\1\2$/gm;
const prose = (page) => read(page).replace(FENCE, '');
const { inputs, outputs } = parse(read('action.yml'));

describe('YAML', () => {
  const blocksOf = (page) =>
    [...read(page).matchAll(FENCE)]
      .filter(([, , , language]) => /^ya?ml$/.test(language))
      .map(({ 4: text, index, input }) => ({
        text,
        where: `${page}:${input.slice(0, index).split('\n').length}`,
      }));

  /** A whole workflow, or one made around a list of steps. Undefined for a graph. */
  function asWorkflow(text) {
    if (!/^\s*(- )?uses:|^\s*runs-on:/m.test(text)) return undefined;
    const value = parse(text);
    return Array.isArray(value)
      ? { on: 'push', jobs: { main: { 'runs-on': 'ubuntu-latest', steps: value } } }
      : value;
  }

  const files = [...filesIn('examples/workflows', '.yml'), ...filesIn('.github/workflows', '.yml')];
  const samples = [...PAGES.flatMap(blocksOf), ...files.map((where) => ({ where, text: read(where) }))];
  const workflows = samples.filter(({ text }) => asWorkflow(text)).map(({ where, text }) => [where, text]);
  const graphs = samples.filter(({ text }) => !asWorkflow(text)).map(({ where, text }) => [where, text]);

  // The packages and files that the docs may name.
  const scripts = Object.fromEntries(
    ['build', 'test', 'lint', 'typecheck', 'test:unit'].map((name) => [name, 'true']),
  );
  const workspace = new Project({
    'package.json': { private: true, workspaces: ['apps/*', 'packages/*'] },
    'tests/test_api.py': '',
    'services/api/go.mod': '',
    'libs/core/pyproject.toml': '',
    'test/api.test.js': '',
    'package-lock.json': { lockfileVersion: 3 },
    'apps/web/package.json': { name: 'web', scripts, dependencies: { ui: '*' } },
    'packages/ui/package.json': { name: 'ui', version: '1.0.0', scripts },
  });

  async function expectToPlan(graph) {
    expect(await workspace.cli(['plan', '-f', '-'], { input: graph })).toMatchObject({ code: 0, stderr: '' });
  }

  test.each(graphs)('%s is a valid graph', (_, text) => expectToPlan(text));

  test.each(workflows)('%s gives dagrun known inputs and valid graphs', async (_, text) => {
    const steps = Object.values(asWorkflow(text).jobs).flatMap((job) => job.steps);
    expect(steps).not.toHaveLength(0);
    for (const step of steps.filter(({ uses }) => /^\.\/$|\/dagrun@/.test(uses))) {
      expect(Object.keys(inputs)).toEqual(expect.arrayContaining(Object.keys(step.with ?? {})));
      const read = [...text.matchAll(new RegExp(`steps\\.${step.id}\\.outputs\\.([\\w-]+)`, 'g'))];
      expect(Object.keys(outputs)).toEqual(expect.arrayContaining(read.map(([, name]) => name)));
      // GitHub replaces expressions before the Action sees its input.
      if (step.with?.tasks) await expectToPlan(step.with.tasks.replace(/\$\{\{.*?\}\}/g, 'true'));
    }
  });

  const inPages = workflows.filter(([where]) => !files.includes(where));
  testWith('actionlint').each(inPages)('%s passes actionlint', async (_, text) => {
    const input = JSON.stringify(asWorkflow(text), null, 2);
    expect(await start(['actionlint', '-'], { input, cwd: ROOT }).done).toMatchObject({
      code: 0,
      stdout: '',
    });
  });
});

describe('links', () => {
  const anchorsOf = (page) =>
    [...prose(page).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\p{L}\p{N}_ -]/gu, '')
        .replaceAll(' ', '-'),
    );

  function resolves(page, link) {
    const [file, anchor] = link.split('#').map(decodeURIComponent);
    const target = file ? path.join(ROOT, path.dirname(page), file) : path.join(ROOT, page);
    return fs.existsSync(target) && (!anchor || anchorsOf(target).includes(anchor));
  }

  test.each(PAGES)('those in %s resolve', (page) => {
    const text = prose(page).replace(/`[^`\n]*`/g, '');
    const links = [...text.matchAll(/(?:\]\(|^\[.+\]: |(?:src|href)=")([^\s)"]+)/gm)].map(([, link]) => link);
    expect(links.filter((link) => !/^\w+:/.test(link) && !resolves(page, link))).toEqual([]);
  });
});

describe("the README's inputs table", () => {
  const table = /^\| Input\b.*\n.*\n((?:\|.*\n)+)/m.exec(read('README.md'))[1];
  const rows = table
    .trimEnd()
    .split('\n')
    .map((line) => line.split(/(?<!\\)\|/).slice(1, -1))
    .map(([name, flags, fallback]) => ({ name: /^\s*`(.+?)`/.exec(name)?.[1], flags, fallback }));
  const inputRows = rows.filter((row) => row.name);

  test('has the inputs of action.yml', () => {
    expect(inputRows.map((row) => row.name).sort()).toEqual(Object.keys(inputs).sort());
  });

  test('has their defaults', () => {
    for (const { name, fallback } of inputRows) {
      const declared = String(inputs[name].default ?? '').replace(/^\$\{\{ (.*) \}\}$/, '$1');
      if (declared) expect(`${name}: ${fallback}`).toContain(`\`${declared}\``);
    }
  });

  test('has only flags that --help lists', async () => {
    const flagsIn = (text) => text.match(/(?<![\w-])--?[A-Za-z][\w-]*/g) ?? [];
    const { stdout } = await new Project().cli(['--help']);
    expect(flagsIn(stdout)).toEqual(expect.arrayContaining(rows.flatMap((row) => flagsIn(row.flags))));
  });
});
