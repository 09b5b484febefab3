import { load, mistakes } from './support';

test('mistakes of every kind come in one go, in the order of the text', async () => {
  const text = 'a: { needs: b, run: x, if: alwys() }\nb: { needs: [a, c], timeout: 5 }\nb: x';
  expect((await mistakes(text, { targets: 'z' })).map((message) => message.split(' ', 3).join(' '))).toEqual([
    '1:13 These tasks',
    '1:28 This expression',
    '2:17 "needs" names',
    '2:30 "timeout" must',
    '3:1 "b" is',
    'Cannot run "z",',
  ]);
});

test('a position has the line itself, without a byte-order mark or a carriage return', async () => {
  const { problems } = await load('\uFEFF构建: { needs: 测试 }\r\nb: x\r\n').catch((error) => error);
  expect(problems[0].at).toEqual({ line: 1, column: 14, length: 2, text: '构建: { needs: 测试 }' });
});

test('a mistake in a template or a matrix is reported once', async () => {
  const text = '.t: &t { run: x, needs: nothing }\na: { <<: *t, matrix: { n: [1, 2] } }\nb: *t';
  expect(await mistakes(text)).toEqual(['1:25 "needs" names "nothing", which is not a task.']);
});

test.each([
  'setup: { run: x, lock: l }\ns: { run: x, service: true, lock: l }\nuse: { needs: [s, setup] }',
  's: { run: x, service: true, lock: l }\nt: { run: x, service: true, lock: l }\na: { needs: s }\nb: { needs: t }',
  'p: { run: x, delay: 1s, lock: l }\nc: { run: x, stdin: p, chunk: 1, retry: 2 }\nd: { run: x, stdin: [p, c] }',
  'work: x\ntimer: { delay: 1m, cancels: work }',
  'a: { run: x, working-directory: web, outputs: ../dist }',
])('accepts %j', async (text) => {
  expect(await mistakes(text)).toEqual([]);
});
