import fs from 'node:fs';
import {
  CHECK,
  COPY,
  FIRST,
  freshCheckout,
  inBothModes,
  pause,
  paused,
  printed,
  release,
  remove,
  verdicts,
} from './support';

inBothModes(({ repository, test }) => {
  test('a hit gives its values again', async () => {
    const meta = 'echo v=1 >> $GITHUB_OUTPUT; echo E=2 >> $GITHUB_ENV; echo /opt/three >> $GITHUB_PATH';
    const use = {
      needs: 'meta',
      env: { V: { from: 'needs.meta.outputs.v' } },
      run: 'echo "$V $E ${PATH%%:*}" > seen.log',
    };
    const project = repository({ meta: { run: meta, cache: true }, use });
    await verdicts(project);
    remove(project, 'seen.log');
    expect((await verdicts(project)).meta).toBe('hit');
    expect(project.read('seen.log')).toBe('1 2 /opt/three\n');
  });

  test('`read-only` restores and stores nothing, and `false` does neither', async () => {
    const project = repository({ a: COPY }, { 'src/a': '1' });
    await verdicts(project, {}, ['--cache', 'read-only']);
    expect(await verdicts(project)).toEqual({ a: FIRST });
    expect(await verdicts(project, {}, ['--cache', 'read-only'])).toEqual({ a: 'hit' });
    expect(await verdicts(project, {}, ['--cache', 'false'])).toEqual({ a: 'success' });
  });

  test('`plan` says what would hit and why the rest would miss, and changes nothing', async () => {
    const after = { run: 'cat spec dist/a', inputs: 'spec', cache: true };
    const project = repository(
      { build: COPY, test: { ...after, needs: 'build' } },
      { 'src/a': '1', spec: '1' },
    );
    const plan = async () => (await project.cli(['plan'])).stdout;
    await verdicts(project);
    remove(project, 'dist');
    expect(await plan()).toMatch(/build .*cached[^]*test .*cached/);
    project.write({ spec: '2' });
    expect(await plan()).toMatch(/build .*cached[^]*test .*cache miss: spec changed/);
    project.write({ 'src/a': '2' });
    expect(await plan()).toMatch(/build .*cache miss: src\/a changed[^]*test .*depends on what build builds/);
    expect(project.exists('dist')).toBe(false);
  });

  test('a task whose values were removed with their file stores nothing', async () => {
    const run = 'echo x=1 >> "$GITHUB_OUTPUT"; rm "$GITHUB_OUTPUT"';
    const project = repository({ a: { ...CHECK, inputs: [], run } });
    expect(printed(await project.run())).toContain('was removed while it ran');
    expect(await verdicts(project)).toEqual({ a: FIRST });
  });

  test('failed, tolerated, timed-out and cancelled tasks store nothing', async () => {
    const project = repository({
      failed: { run: 'false', cache: true },
      tolerated: { run: 'false', cache: true, 'continue-on-error': true },
      slow: { run: 'sleep 60', timeout: '50ms', cache: true, cancels: 'cancelled' },
      cancelled: { run: 'trap "exit 0" TERM INT; sleep 60 & wait', cache: true },
    });
    expect((await project.run()).code).toBe(1);
    expect((await project.cli(['plan'])).stdout.split(FIRST)).toHaveLength(5);
  });

  test.each(['SIGTERM', 'SIGKILL'])(
    'after %s, the interrupted task runs again and its result is whole',
    async (signal) => {
      const run = `trap 'exit 0' TERM INT; mkdir -p dist; : > dist/first; ${pause()}; : > dist/second`;
      const project = repository({ done: CHECK, a: { needs: 'done', run, outputs: 'dist', cache: true } });
      const running = await paused(project);
      running.child.kill(signal);
      if (signal === 'SIGKILL') release(project);
      await running.done;
      release(project);
      freshCheckout(project);
      expect(await verdicts(project)).toEqual({ done: signal === 'SIGTERM' ? 'hit' : FIRST, a: FIRST });
      remove(project, 'dist');
      expect(await verdicts(project)).toEqual({ done: 'hit', a: 'hit' });
      expect(fs.readdirSync(project.path('dist'))).toEqual(['first', 'second']);
    },
  );

  test('while an output is hashed, other tasks end within their timeouts, and none starts after SIGTERM', async () => {
    // A sparse terabyte takes no room, and its hash is not ready before the test ends.
    const huge = `dd if=/dev/null of=huge.log bs=1 seek=${2 ** 40}; echo $$ > .dagrun/pid`;
    const project = repository({
      huge: { run: huge, outputs: 'huge.log', cache: true },
      below: { needs: 'huge', run: ': > below.log' },
      beside: {
        run: 'until [ -s .dagrun/pid ] && ! kill -0 $(cat .dagrun/pid); do sleep 0.02; done',
        timeout: '100s',
      },
      next: { needs: 'beside', run: pause() },
      last: { needs: 'next', run: ': > last.log' },
    });
    const running = await paused(project, {}, ['--concurrency', '3']);
    running.child.kill('SIGTERM');
    const { tasks } = await running.done;
    expect([tasks.beside.status, tasks.next.status]).toEqual(['success', 'cancelled']);
    expect([project.exists('below.log'), project.exists('last.log')]).toEqual([false, false]);
  });
});
