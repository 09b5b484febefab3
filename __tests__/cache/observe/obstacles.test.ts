// Where watching is blind, and where it would get in the way.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { digestOf } from '../../../src/cache/key/node';
import { CacheServer } from '../../support/cache-server';
import { isAlive, until, waitFor } from '../../support/processes';
import { CLEAN_ENV, CLI, Project, temporaryFolder } from '../../support/project';
import { FIRST, pause, paused, printed, release, remove, verdictsOf } from '../support';
import { Checkout, observed, observedWith } from './support';

const cached = (run, more = {}) => ({ run, cache: true, ...more });
const compile = (body) => `echo 'int main() { ${body} }' | cc -w -xc - -o dist`;

const hashOf = (text) => createHash('sha1').update(`blob ${text.length}\0${text}`).digest('hex');

function unpack(archive) {
  const file = new Project({ archive }).path('archive');
  return execFileSync('tar', ['-xOf', file], { encoding: 'latin1', stdio: 'pipe' });
}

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
    const pipe = `${temporaryFolder()}/pipe`;
    execFileSync('mkfifo', [pipe]);
    const graph = {
      task: cached(`cat data; echo > ${pipe}; cat ${pipe}`),
      other: `cat ${pipe}; echo new > data; echo > ${pipe}`,
    };
    const { refusal } = await Checkout.of(graph, { data: 'old' }).verdicts({}, ['-j', '2']);
    expect(refusal).toContain('data changed while it ran');
  });

  observed('a task ends with its shell, and is not stored while a process of its lives on', async () => {
    const late = `echo $$ > pid.log; ${waitFor('go.log')}; echo late > late.log`;
    // With no variables, group or parent to be known by, it is not ended with the task.
    const checkout = Checkout.of(`(env -i setsid sh -c '${late}' &> /dev/null &); ${waitFor('pid.log')}`);
    const verdict = await checkout.verdict();
    const wasAlive = isAlive(checkout.read('pid.log'));
    checkout.write({ 'go.log': '' });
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

  observed.each([
    ['fails', 'cat data > dist'],
    ['passes without its work', 'if [ -e data ]; then cat data > dist; fi'],
  ])('a task that %s once its tracer is killed runs again unobserved, this time only', async (_, work) => {
    const marker = temporaryFolder();
    const kill = `tracer=$(awk '/TracerPid/ { print $2 }' /proc/$$/status); rmdir ${marker}; kill -KILL $tracer`;
    // Without a tracer the shell sees no file any more.
    const wait = 'while [ -e / ]; do :; done';
    const checkout = Checkout.of(`if [ -d ${marker} ]; then ${kill}; ${wait}; fi; ${work}`, { data: 'text' });
    const { tasks, stdout } = await checkout.run();
    expect(tasks.task).toMatchObject({ status: 'success', attempts: 1 });
    expect(stdout).toContain('running this task again, unobserved, because strace ended before it did');
    expect(checkout.read('dist')).toBe('text');
    expect((await checkout.run()).summary).not.toContain('Not observed');
    expect(await checkout.verdict()).toBe('hit');
  });

  observed(
    'a task runs unobserved if its tracer fails to start, though it passed the first check',
    async () => {
      const wrapper = `[ "$PWD" = / ] || exit 1; PATH=\${PATH#*:} exec strace "$@"`;
      const checkout = Checkout.of('echo once >> dist', {}, { PATH: programs('strace', wrapper) });
      expect((await checkout.run()).tasks.task).toMatchObject({ status: 'success', attempts: 1 });
      expect(checkout.read('dist')).toBe('once\n');
    },
  );

  observedWith('cc')('LeakSanitizer passes', async () => {
    const { tasks } = await Checkout.of(`${compile('')} -fsanitize=leak; ./dist`).run();
    expect(tasks.task).toMatchObject({ status: 'success', attempts: 1 });
  });

  // Only root can make a program that belongs to another user.
  (process.getuid?.() === 0 ? observed : test.skip)(
    'a setuid program does what it does unobserved',
    async () => {
      const program = `${temporaryFolder()}/id`;
      fs.copyFileSync('/usr/bin/id', program);
      fs.chownSync(program, 65534, 65534);
      fs.chmodSync(program, 0o4755);
      const checkout = Checkout.of(`${program} -u > user.log`);
      expect((await checkout.run()).tasks.task).toMatchObject({ status: 'success', attempts: 1 });
      expect(checkout.read('user.log')).toBe(execFileSync(program, ['-u'], { encoding: 'utf8' }));
    },
  );

  observed('a script that names sudo is never traced', async () => {
    const PATH = programs('sudo', 'exec "$@"');
    const { stdout, summary } = await Checkout.of(
      'sudo grep TracerPid /proc/self/status',
      {},
      { PATH },
    ).run();
    expect(stdout).toMatch(/TracerPid:\s0$/m);
    expect(summary).toContain('Not observed, because it runs sudo');
  });

  observed('a nested dagrun passes, and what its tasks read counts', async () => {
    const files = { 'inner/dagrun.yml': { inner: cached('cat data') }, 'inner/data': 'old' };
    const checkout = Checkout.of(`node ${CLI} -C inner`, files);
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
      return {
        code,
        tasks,
        trapped: checkout.exists('trapped.log'),
        lines: stdout.match(/(out|error|strace.*)$/gm),
      };
    };
    const unobserved = await outcome('false');
    expect(unobserved).toMatchObject({ code: 1, trapped: true, tasks: { 0: { exitCode: 7 } } });
    expect(await outcome('auto')).toEqual(unobserved);
  });

  observed(
    'the Actions cache gets no argument and no quick hash of a secret, and a new token is no miss',
    async () => {
      const server = await CacheServer.start();
      const origin = Checkout.of('cat .env ~/.npmrc ~/.netrc | grep -cve "$(cat pattern)"', {
        pattern: 'an-argument',
      });
      const [dotEnv, netrc] = ['PIN=1234\n', 'machine example.invalid login me\n'];
      const job = async (token, text = dotEnv) => {
        const checkout = origin.clone();
        checkout.write({ '.env': text });
        const home = new Project({ '.npmrc': `//example.invalid/:_authToken=${token}\n`, '.netrc': netrc });
        return verdictsOf(await checkout.action({}, { env: { ...server.env(), HOME: home.dir } })).task;
      };
      expect(await job('first-token')).toBe(FIRST);

      const uploaded = server.entries.map(({ data }) => unpack(data)).join();
      expect(uploaded).toContain(hashOf('an-argument'));
      for (const text of ['an-argument', 'first-token', hashOf(dotEnv), hashOf(netrc), digestOf(netrc)])
        expect(uploaded).not.toContain(text);
      expect(await job('second-token')).toBe('hit');
      expect(await job('second-token', 'PIN=4321\n')).toBe('.env changed');
    },
  );
});
