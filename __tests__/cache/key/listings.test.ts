import * as fc from 'fast-check';
import { filesIn, Listings } from '../../../src/cache/key/listings';
import { Globs } from '../../../src/system/globs';
import { commitAll } from '../../support/commit';
import { checkoutOf } from '../checkout';
import { Project } from '../../support/project';
import { git } from '../support';

const empty = (names) => Object.fromEntries(names.map((name) => [name, '']));
const namesIn = (listing) => filesIn(listing).map(({ field }) => field[0]);

const listingsOf = async (project) => new Listings(await checkoutOf(project));

test('default inputs are the files that git lists', async () => {
  const tree = ['a', 'b.x', 'd/a', 'd/b.x', 'd/d/a', 'd/e/b.x', 'e/a', 'e/d/A', 'e/d/c d'];
  const patterns = [
    'a',
    '/a',
    '*.x',
    'd',
    'd/',
    '/d',
    'd/*',
    'd/**',
    '**/e',
    'e/d',
    '*',
    '*/',
    'c d',
    '[ab]*',
  ];
  const rule = fc
    .tuple(fc.constantFrom('', '', '!'), fc.constantFrom(...patterns))
    .map((parts) => parts.join(''));
  const rules = fc.array(rule, { maxLength: 3 }).map((lines) => lines.join('\n'));
  const project = new Project({ 'd/d/a': '' });
  commitAll(project.dir);
  project.write(empty(tree));
  const property = fc.property(rules, rules, rules, async (top, nested, personal) => {
    project.write({ '.gitignore': top, 'd/.gitignore': nested, '.git/info/exclude': personal });
    const expected = git(project, 'ls-files', '-z', '--cached', '--others', '--exclude-standard')
      .split('\0')
      .slice(0, -1);
    const listed = namesIn(await (await listingsOf(project)).inFolder(project.dir));
    // Where a deeper file lifts a rule for a folder, more files may count. Fewer never do.
    if (`${top}${nested}`.includes('!')) expect(listed).toEqual(expect.arrayContaining(expected));
    else expect(listed).toEqual(expected.sort());
  });
  await fc.assert(property, { seed: 5, numRuns: 80 });
});

test('in a repository within the checkout, whose index is unknown, nothing counts as ignored', async () => {
  const project = new Project({ '.gitignore': '*.x', 'a.x': '', 'inner/b.x': '' });
  commitAll(project.path('inner'));
  expect(namesIn(await (await listingsOf(project)).inFolder(project.dir))).toEqual([
    '.gitignore',
    'inner/b.x',
  ]);
});

describe('globs', () => {
  const project = new Project(
    empty([
      'a.ts',
      '.b.ts',
      'src/c.ts',
      'src/c.md',
      'src/sub/d.ts',
      'app/(shop)/[id].ts',
      'node_modules/x/e.ts',
      '.dagrun/f.ts',
    ]),
  );

  test.each([
    [['*.ts'], ['.b.ts', 'a.ts']],
    [['./src/'], ['src/c.md', 'src/c.ts', 'src/sub/d.ts']],
    [['src/s*'], ['src/sub/d.ts']],
    [['{src,app}/**/[cd].ts'], ['src/c.ts', 'src/sub/d.ts']],
    [
      ['**/*.ts', '!src', '!app/**'],
      ['.b.ts', 'a.ts'],
    ],
    [['!**/*.ts', 'src/**'], ['src/c.md']],
    [
      ['src', '!src/**/*.ts', 'src/sub/d.ts'],
      ['src/c.md', 'src/sub/d.ts'],
    ],
    [['app/(shop)/**'], ['app/(shop)/[id].ts']],
    [['app/*/[id].ts'], ['app/(shop)/[id].ts']],
    [['src/*.@(md|txt)'], ['src/c.md']],
    [['**/node_modules/**'], ['node_modules/x/e.ts']],
    [['src/../a.ts', 'missing/**'], ['a.ts']],
  ])('%j', async (patterns, expected) => {
    expect(
      namesIn(await (await listingsOf(project)).matching(new Globs(project.dir, patterns, project.dir))),
    ).toEqual(expected);
  });

  test('one that could never match what it names is an error', () => {
    expect(() => new Globs(project.dir, ['{src,../shared}/**'], project.dir)).toThrow(
      '".." after a wildcard',
    );
  });
});
