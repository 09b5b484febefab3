// Where watching is blind, and where it would get in the way.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { isAlive, until, waitFor } from '../../support/processes';
import { CLEAN_ENV, CLI, Project, temporaryFolder } from '../../support/project';
import { FIRST, pause, paused, printed, release, remove, snapshot } from '../support';
import { Checkout, observed, observedWith } from './support';

const cached = (run, more = {}) => ({ run, cache: true, ...more });
const compile = (body) => `echo 'int main() { ${body} }' | cc -w -xc - -o dist`;

/** A folder for PATH with one program in it. */
function programs(name, script) {
  const folder = new Project({ [name]: `#!/bin/sh\n${script}` });
  fs.chmodSync(folder.path(name), 0o755);
  return `${folder.dir}:${CLEAN_ENV.PATH}`;
}

describe('blind', () => {
  observed('a task for which a daemon reads gets a wide key', async () => {
    const server = http.createServer((_, response) => response.end(checkout.read('data')));
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    const run = `exec 3<> /dev/tcp/127.0.0.1/${server.address().port}; printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3`;
    const checkout = Checkout.of(run, { data: 'old' });
    await checkout.run();
    const { summary } = await checkout.run();
    expect(summary).toContain('Not observed, because it talked to another process on this machine');
    expect(await checkout.verdict()).toBe('hit');
    expect(await checkout.verdict({ data: 'new' })).toBe('data changed');
    server.close();
  });

  observed('so does a task that needs a service', async () => {
    const server = { run: 'sleep 60', service: true, inputs: 'data' };
    const checkout = Checkout.of({ server, task: cached('true', { needs: 'server' }) }, { data: 'old' });
    expect((await checkout.run()).summary).toMatch(/Not observed, because the service .*server.* may read/);
    expect(await checkout.verdict({ data: 'new' })).toMatch(/^data changed/);
  });

  observedWith('cc')('so does one that sets up io_uring, where the kernel allows it', async () => {
    const setup = compile('int params[30] = {0}; return syscall(425, 8, params) < 0;');
    const task = cached('./dist || echo refu""sed', { needs: 'setup' });
    const checkout = Checkout.of({ setup: cached(setup), task }, { data: 'old' });
    const isRefused = (await checkout.run()).stdout.includes('refused');
    expect((await checkout.verdict({ data: 'new' })) === 'hit').toBe(isRefused);
  });

  observed.each([
    ['has a line that is not understood', 'echo "1 junk" >> "$trace"'],
    ['is cut short', ': > "$trace"'],
  ])('nothing is stored if the trace %s', async (_, damage) => {
    // This strace hands the name of its trace to the task.
    const wrapper = `for a; do case $a in --output=*) export trace=\${a#*=};; esac; done; PATH=\${PATH#*:} exec strace "$@"`;
    const checkout = Checkout.of(`cat data; ${damage}`, { data: '' }, { PATH: programs('strace', wrapper) });
    expect(await checkout.verdict()).toContain('it could not be observed');
    expect(await checkout.verdict({ data: 'new' })).not.toBe('hit');
  });

  observed('nothing is stored if a file changed after it was read', async () => {
    const checkout = Checkout.of(`cat data > copy.log; ${pause()}`, { data: 'old' });
    const running = await paused(checkout);
    checkout.write({ data: 'new' });
    release(checkout);
    expect(printed(await running.done)).toMatch(/No result was stored.*changed while it ran/);
    expect([await checkout.verdict(), checkout.read('copy.log')]).toEqual([FIRST, 'new']);
  });

  observed('nothing is stored if another task wrote the file meanwhile', async () => {
    const signals = temporaryFolder();
    const graph = {
      task: cached(`cat data; touch ${signals}/read; ${waitFor(`${signals}/written`)}`, {
        inputs: [`!../**/written`],
      }),
      other: `${waitFor(`${signals}/read`)}; echo new > data; touch ${signals}/written`,
    };
    const { refusal } = await Checkout.of(graph, { data: 'old' }).verdicts({}, ['-j', '2']);
    expect(refusal).toContain('data changed while it ran');
  });

  observed('a task ends with its shell, and is not stored while a process of its lives on', async () => {
    const late = `echo $$ > pid.log; ${waitFor('go.log')}; echo late > late.log`;
    const checkout = Checkout.of(`setsid sh -c '${late}' &> /dev/null & ${waitFor('pid.log')}`);
    const verdict = await checkout.verdict();
    const wasAlive = isAlive(checkout.read('pid.log'));
    release(checkout);
    await until(() => !isAlive(checkout.read('pid.log')));
    expect(verdict).toMatch(/No result was stored.*(outlived it|left a process running)/);
    // Its system calls still work, though dagrun has gone.
    expect([wasAlive, checkout.read('late.log')]).toEqual([true, 'late\n']);
  });
});

describe('in the way', () => {
  observedWith('cc')('a debugger runs again unobserved, with no retry, and is remembered', async () => {
    const setup = cached(compile('return ptrace(0, 0, 0, 0) != 0;'));
    const count = `${temporaryFolder()}/count`;
    const task = cached(`echo >> ${count}; ./dist`, { needs: 'setup' });
    const checkout = Checkout.of({ setup, task }, { data: '' });
    expect((await checkout.run()).tasks.task).toMatchObject({ status: 'success', attempts: 1 });
    expect(fs.readFileSync(count, 'utf8')).toHaveLength(2);
    checkout.write({ data: 'new' });
    expect((await checkout.run()).summary).toContain('Not observed, because it uses a debugger');
    expect(fs.readFileSync(count, 'utf8')).toHaveLength(3);
  });

  observedWith('cc')('LeakSanitizer passes', async () => {
    const { tasks } = await Checkout.of(`${compile('')} -fsanitize=leak; ./dist`).run();
    expect(tasks.task).toMatchObject({ status: 'success', attempts: 1 });
  });

  observed('a script that names sudo is never traced', async () => {
    const PATH = programs('sudo', 'exec "$@"');
    const { stdout, summary } = await Checkout.of('sudo grep TracerPid /proc/self/status', {}, { PATH }).run();
    expect(stdout).toMatch(/TracerPid:\s0$/m);
    expect(summary).toContain('Not observed, because it runs sudo');
  });

  observed('a nested dagrun passes, and what its tasks read counts', async () => {
    const files = { 'inner/dagrun.yml': { inner: cached('cat data') }, 'inner/data': 'old' };
    const checkout = Checkout.of(`node ${CLI} -C inner -f inner/dagrun.yml`, files);
    expect((await checkout.run()).tasks.task).toMatchObject({ status: 'success', attempts: 1 });
    checkout.write({ 'inner/data': 'new' });
    expect((await checkout.run()).stdout).toMatch(/\bnew$/m);
  });

  observed('exit codes, signals, timeouts, cancellation and output are as they are unobserved', async () => {
    const checkout = Checkout.of({
      exits: cached('echo out; echo error >&2; exit 7'),
      signalled: cached('kill -USR1 $$'),
      slow: cached('sleep 60', { timeout: '0.2s' }),
      cancelled: cached('trap "echo > trapped.log; exit" TERM INT; echo > started.log; sleep 60 & wait'),
      canceller: { run: waitFor('started.log'), cancels: 'cancelled' },
    });
    const outcome = async (observe) => {
      remove(checkout, 'started.log', 'trapped.log');
      const { code, report, stdout } = await checkout.run(['-j', '5', '--observe', observe]);
      const tasks = report.tasks.map(({ status, exitCode, signal }) => ({ status, exitCode, signal }));
      return { code, tasks, trapped: checkout.exists('trapped.log'), lines: stdout.match(/(out|error|strace.*)$/gm) };
    };
    const unobserved = await outcome('false');
    expect(unobserved).toMatchObject({ code: 1, trapped: true, tasks: { 0: { exitCode: 7 } } });
    expect(await outcome('auto')).toEqual(unobserved);
  });

  observed("no trace is kept, nor a command's arguments, nor a plain hash of a file with secrets", async () => {
    const [secret, argument] = ['TOKEN=hunter2\n', 'an-argument'];
    const home = (token) => new Project({ '.npmrc': `//example.invalid/:_authToken=${token}\n` }).dir;
    const env = { HOME: home('first-token'), TMPDIR: temporaryFolder() };
    const checkout = Checkout.of('cat .env ~/.npmrc | grep -c -v -e "$(cat argument)"', { argument, '.env': secret }, env);
    expect(await checkout.verdict()).toBe(FIRST);
    expect(fs.readdirSync(env.TMPDIR)).toEqual([]);
    const kept = JSON.stringify(snapshot(checkout.env.DAGRUN_DIR));
    expect(kept).not.toContain(argument);

    checkout.env.HOME = home('second-token');
    expect(await checkout.verdict()).toBe('hit');
    expect(await checkout.verdict({ '.env': 'TOKEN=other\n' })).toBe('.env changed');
  });
});
