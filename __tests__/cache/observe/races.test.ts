import { FIRST, remove } from '../support';
import { Checkout, observed } from './support';

const cached = (run, more = {}) => ({ run, cache: true, ...more });
const WRITE = 'mkdir -p dist; echo text > dist/file';
const RACE = {
  kind: 'read-write',
  writer: 'writer',
  other: 'reader',
  file: 'dist/file',
  advice: 'needs: [writer]',
};

/** With one slot, the tasks of a first run start in the order in which they are written. */
async function inTurn(checkout, ...args) {
  const result = await checkout.run(['-j', '1', ...args]);
  return { ...result, races: result.report.races ?? [] };
}

observed('a missing `needs` is reported if the writer ran first, and again when both are hits', async () => {
  const checkout = Checkout.of({ writer: cached(WRITE), reader: cached('cat dist/file') });
  const { code, races, stdout, stderr, summary } = await inTurn(checkout);
  expect([code, races]).toEqual([0, [RACE]]);
  expect(stdout + stderr).toContain('reader reads dist/file, which writer writes');
  expect(summary).toContain('Add to `reader`: `needs: [writer]`');
  expect(await inTurn(checkout)).toMatchObject({ races: [RACE], tasks: { reader: { status: 'cached' } } });
});

observed.each([
  ['passes', 'cat dist/file || true', 'success'],
  ['fails', 'cat dist/file', 'failure'],
  ['finds no folder', 'cat dist/* || true', 'success'],
])('it is reported if the reader ran first and %s', async (_, run, status) => {
  const { races, tasks } = await inTurn(Checkout.of({ reader: cached(run), writer: cached(WRITE) }));
  expect(tasks.reader.status).toBe(status);
  expect(races).toEqual([{ ...RACE, file: expect.stringMatching(/^dist/) }]);
});

observed('it is reported if the reader is a hit and the writer runs', async () => {
  const checkout = Checkout.of({ reader: cached('cat dist/file || true'), writer: cached(WRITE) });
  await inTurn(checkout, 'reader');
  expect(await inTurn(checkout)).toMatchObject({ races: [RACE], tasks: { reader: { status: 'cached' } } });
});

observed('two unordered writers of one file are reported', async () => {
  const { races } = await inTurn(Checkout.of({ a: cached(WRITE), b: cached(`${WRITE}; true`) }));
  expect(races).toEqual([
    { kind: 'write-write', writer: 'a', other: 'b', file: 'dist/file', advice: 'needs: [a]' },
  ]);
});

observed('a correct graph gets no warning', async () => {
  const checkout = Checkout.of(
    {
      lists: cached('ls; cat source'),
      writer: cached(
        `${WRITE}; echo > top.log; mkdir -p node_modules/.cache; echo > node_modules/.cache/file`,
      ),
      beside: cached('[ -d dist ] || mkdir dist; cp source dist/other; cat node_modules/.cache/file || true'),
      // As Go does, it asks for the details of all that it lists.
      crawls: cached('ls -l'),
      between: { needs: 'writer' },
      reader: cached('cat dist/file', { needs: 'between' }),
    },
    { source: '' },
  );
  expect(await inTurn(checkout, '--observe', 'all')).toMatchObject({ code: 0, races: [] });
  expect(await inTurn(checkout.clone())).toMatchObject({ code: 0, races: [] });
});

observed('`observe: all` covers uncached tasks', async () => {
  const checkout = Checkout.of({ writer: WRITE, reader: 'cat dist/file' });
  expect((await inTurn(checkout.clone())).races).toEqual([]);
  expect((await inTurn(checkout, '--observe', 'all')).races).toEqual([RACE]);
});

observed('`observe: all` names a `needs` over which nothing passed', async () => {
  const checkout = Checkout.of({
    writer: `sleep 0.2; ${WRITE}`,
    reader: { needs: 'writer', run: 'sleep 0.2; cat dist/file' },
    apart: { needs: 'reader', run: 'sleep 0.2' },
  });
  const { report } = await checkout.run(['--observe', 'all']);
  expect(report.unusedNeeds).toMatchObject([{ task: 'apart', need: 'reader' }]);
});

observed('without git, a task that lists a folder beside a build is stored', async () => {
  const checkout = Checkout.of({ writer: cached(WRITE), lists: cached('ls') });
  remove(checkout, '.git');
  expect(await checkout.verdicts({}, ['-j', '1'])).toEqual({ writer: FIRST, lists: FIRST });
  remove(checkout, 'dist');
  expect(await checkout.verdicts({}, ['lists'])).toEqual({ lists: 'hit' });
});
