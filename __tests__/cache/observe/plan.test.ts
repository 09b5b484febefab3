// What `plan` and the summary say of observed tasks.
import { Checkout, observed } from './support';

const copy = (name) => ({ run: `mkdir -p dist; cp src/${name} dist/${name}`, cache: true });
const project = () =>
  Checkout.of({ a: copy('a'), b: copy('b'), c: copy('c') }, { 'src/a': '', 'src/b': '', 'src/c': '' });

observed('a plan gives the cause, lists what a task used, and has no more legs than misses', async () => {
  const origin = project();
  await origin.run();
  const fresh = origin.clone({ 'src/a': 'new' });

  const { stdout } = await fresh.cli(['plan', 'a']);
  expect(stdout).toContain('src/a changed');
  expect(stdout).toMatch(/read[^]*src\/a\n[^]*(wrote|write)[^]*dist\/a\n/i);
  expect(stdout).not.toContain('src/b');

  const legs = async () => {
    const plan = await fresh.cli(['plan', '--shards', '3']);
    return JSON.parse(plan.stdout.trim().split('\n').at(-1)).include.length;
  };
  expect(await legs()).toBe(1);
  fresh.write({ 'src/b': 'new' });
  expect(await legs()).toBe(2);
  expect(fresh.exists('dist')).toBe(false);
});

observed('the summary says which kind of key was used', async () => {
  const checkout = Checkout.of({ task: { run: 'true', shell: '/bin/sh {0}', cache: true } });
  const line = async (args, env = {}) =>
    /Cache keys hold.*/.exec((await checkout.run(args, { env })).summary)?.[0];
  expect(await line([])).toBe('Cache keys hold what each task was observed to read.');
  expect(await line(['--observe', 'false'])).toMatch(
    /might read\. Nothing is observed, because observe is false\.$/,
  );
  expect(await line([], { PATH: checkout.dir })).toMatch(
    /because strace is not on PATH\. On Linux with a working strace/,
  );
});
