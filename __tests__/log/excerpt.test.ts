import { Excerpt } from '../../src/log/excerpt';
import { Masks } from '../../src/log/masks';
import { TaskOutput } from '../../src/log/output';
import { commitAll } from '../support/commit';
import { Project } from '../support/project';

const numbered = (word, count) => Array.from({ length: count }, (_, i) => `${word} ${i}\n`).join('');
const NOISE = numbered('cleaning up', 200);

function excerptOf(...chunks) {
  const excerpt = new Excerpt(new Masks(() => {}));
  for (const chunk of chunks) excerpt.add(chunk);
  return excerpt.toString();
}

test('short output is whole, without colours, commands or the past of a progress bar', () => {
  expect(excerptOf('\u001b[31ma\u001b[0m\r\n::add-mask::x\n1%\r99%\n::group::g\n', 'Error: b\n')).toBe(
    'a\n99%\n▸ g\nError: b',
  );
});

test('output with no error gives its last 50 lines', () => {
  expect(excerptOf(NOISE)).toBe(`⋯\n${NOISE.split('\n').slice(150, 200).join('\n')}`);
});

// In the forms that these tools print.
test.each([
  ['jest', '  ● adds tax\n\n    expect(received).toBe(expected)\n\n    Expected: 108\n    Received: 107'],
  ['vitest', ' FAIL  cart.test.js > adds tax\nAssertionError: expected 107 to be 108'],
  ['node --test', '✖ adds tax (2ms)\n  AssertionError [ERR_ASSERTION]: not equal'],
  ['TAP', 'not ok 41 - adds tax\n  ---\n  error: not equal'],
  ['tsc', "src/cart.ts(1,14): error TS2304: Cannot find name 'tax'."],
  ['ESLint', "/work/cart.js\n  13:22  error  'tax' is not defined  no-undef"],
  ['pytest', '>       assert total() == 108\nE       assert 107 == 108\n\ntest_cart.py:8: AssertionError'],
  ['go test -v', `    cart_test.go:3: total = 107, want 108\n${numbered('    log', 6)}--- FAIL: TestAddsTax`],
])('the cause from %s survives harmless errors before it and noise after it', (_, cause) => {
  const output = `${numbered('Error: expected by test', 100)}${numbered('✓ FAIL case', 9)}${cause}\n${NOISE}`;
  const excerpt = excerptOf(output);
  expect(excerpt).toContain(cause);
  expect(excerpt).toMatch(/\n⋯\ncleaning up 185\n[^⋯]*199$/);
  expect(excerpt).not.toContain('✓');
  expect(excerptOf(...output.split(/(?<=\n)/))).toBe(excerpt);
});

test('an indented error keeps the heading above it', () => {
  expect(excerptOf(`a.js\n${numbered('  1:1  warning', 30)}  9:1  error  no\n${NOISE}`)).toMatch(
    /^a\.js\n⋯\n/,
  );
});

test('an annotation comes before any number of other errors', () => {
  const annotation = '::error file=a.ts,line=3::first%0Asecond\n';
  const excerpt = excerptOf(numbered('FAIL', 500), annotation, NOISE);
  expect(excerpt).toMatch(/^FAIL 0\n[^]*\nerror: a\.ts:3: first\nsecond\n/);
  expect(excerpt.split('\n').length).toBeLessThan(65);
});

test('no part of a secret is left where a long line is cut', () => {
  const masks = new Masks(() => {});
  masks.add('correct horse battery');
  const output = new TaskOutput(masks, { hold: (text) => text }, () => {});
  const { write } = output.writer();
  write(Buffer.from(`${'x'.repeat(985)} correct horse battery ${'y'.repeat(50)}\n`));
  // Only the runner knows this one. The line is too long to arrive in one chunk.
  write(Buffer.from('s3cr3t-t0ken '.repeat(30_000)));
  write(Buffer.from('\nlast\n'));
  expect(output.takeExcerpt()).toMatch(/^x+ \*\*\* …\n(s3cr3t-t0ken )+…\nlast$/);
});

test('the summary and the recap give the cause, links to committed files, and the command', async () => {
  const cause = 'src/a.ts(3,1): error TS1: hunter2\n  at f (built.js:1:1)\n  at g (/nowhere/b.js:1:1)\n';
  const logged = 'Error: only logged\n  at h (src/b[1].js:1:1)\n\n';
  const lint = 'src/b[1].js\n  2:1  warning  hm\n  7:1  error  no\n';
  const project = new Project({
    'ci/graph.yml': { "it's": { 'working-directory': 'web', run: 'touch built.js; cat output; exit 1' } },
    'ci/web/output': `${logged}${cause}${lint}a\0b.c:1\n${NOISE}::add-mask::hunter2\n`,
    'ci/web/src/a.ts': '',
    'ci/web/src/b[1].js': '',
  });
  commitAll(project.dir);
  const env = { GITHUB_SERVER_URL: 'https://github.com', GITHUB_REPOSITORY: 'o/r' };
  const { summary, stdout } = await project.action({ 'working-directory': 'ci', file: 'graph.yml' }, { env });
  const blob = `https://github.com/o/r/blob/${project.read('.git/refs/heads/main').trim()}/ci/web/src`;
  const command = `dagrun run -C ci -f graph.yml 'it'\\''s'`;
  expect(summary).toContain(
    `**Where:** [\`ci/web/src/a.ts:3\`](<${blob}/a.ts#L3>), [\`ci/web/src/b[1].js:7\`](<${blob}/b%5B1%5D.js#L7>), [\`ci/web/src/b[1].js:1\`](<${blob}/b%5B1%5D.js#L1>)\\
**To run it again:** \`${command}\`

\`\`\`text
${logged}src/a.ts(3,1): error TS1: ***\n`,
  );
  expect(stdout).toContain('\nci/web/src/a.ts(3,1): error TS1: ***\n');
  expect(stdout).toContain('  │ src/a.ts(3,1): error TS1: ***\n');
  expect(stdout).toContain(`  To run it again: ${command}\n`);
});
