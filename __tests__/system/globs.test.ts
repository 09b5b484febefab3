import path from 'node:path';
import { Globs } from '../../src/system/globs';
import { slashed } from '../../src/system/paths';

const ROOT = slashed(path.resolve('/repo'));
const FILES = ['README.md', 'docs/a.md', 'web/README.md', 'web/docs/b.md', 'web/main.js'];
const inWeb = (patterns) => new Globs(`${ROOT}/web`, patterns, ROOT);

test.each([
  [['docs'], ['web/docs/b.md']],
  [['/docs'], ['docs/a.md']],
  [['/docs/'], ['docs/a.md']],
  [['/*.md'], ['README.md']],
  [['/**/README.md'], ['README.md', 'web/README.md']],
  [['/'], FILES],
  [
    ['/', '!/docs', '!*.md'],
    ['README.md', 'web/docs/b.md', 'web/main.js'],
  ],
  [
    ['.', '!/web/docs'],
    ['web/README.md', 'web/main.js'],
  ],
])('in web/, %j matches %j', (patterns, expected) => {
  expect(FILES.filter((file) => inWeb(patterns).matches(`${ROOT}/${file}`))).toEqual(expected);
});

test('an exclusion alone can start at the root', () => {
  expect(FILES.filter((file) => inWeb(['!/docs']).excludes(`${ROOT}/${file}`))).toEqual(['docs/a.md']);
});
