import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { openStrace } from '../../../../src/cache/observe/strace/strace';
import { CLEAN_ENV, start, temporaryFolder } from '../../../support/project';
import { installed, testWith } from '../../../support/tools';

const traced = testWith('strace');
const compiled = testWith('strace and cc', () => installed('strace') && installed('cc'));
const onLinux = process.platform === 'linux' ? test : test.skip;
const temporary = temporaryFolder();
let tracer, folder;
beforeAll(async () => (tracer = await openStrace(CLEAN_ENV, temporary)));
beforeEach(() => (folder = temporaryFolder()));

const write = (name, text) => fs.writeFileSync(path.join(folder, name), text, { mode: 0o755 });
const run = (argv) => start(argv, { cwd: folder, env: CLEAN_ENV }).done;
const shell = (script) => ['/bin/sh', '-c', script];
const node = (script) => [process.execPath, '-e', script];

function compile(body, ...flags) {
  const headers = ['fcntl', 'stdio', 'unistd', 'sys/ptrace', 'sys/stat', 'sys/syscall'];
  const input = `#define _GNU_SOURCE\n${headers.map((name) => `#include <${name}.h>\n`).join('')}int main() { ${body} }`;
  expect(spawnSync('cc', ['-w', '-xc', '-', '-o', 'program', ...flags], { cwd: folder, input }).status).toBe(
    0,
  );
  return ['./program'];
}

/** `seen` has the accesses in the folder, in words. */
async function observe(commands, scope = 'all') {
  const trace = tracer.start(folder, scope);
  let result;
  for (const command of commands) result = await run([...trace.prefix, ...command]);
  const all = [];
  const problem = await trace.read(({ op, how = op, path, found }) =>
    all.push(`${how} ${path.replace(`${folder}/`, '')}${found === false ? ' missing' : ''}`),
  );
  return { result, problem, all, seen: all.filter((text) => !/^\w+ \//.test(text)) };
}

onLinux.each([
  ['fails', 'echo "strace: not permitted" >&2; echo more >&2; exit 1', 'strace: not permitted'],
  ['fails silently', 'exit 3', 'it ended with code 3'],
  ['hangs', 'exec /bin/sleep 60', 'it did not end within 3 seconds'],
  ['prints junk', 'echo junk', 'its trace of a test command is not as expected'],
])('says so if strace %s', async (_, script, complaint) => {
  write('strace', `#!/bin/sh\n${script}`);
  expect(await openStrace({ PATH: folder }, temporary)).toBe(`strace cannot trace here: ${complaint}`);
});

onLinux('says so if strace is missing', async () => {
  expect(await openStrace({ PATH: folder }, temporary)).toBe('strace is not on PATH');
});

traced('sees what several commands do, though they empty the temporary folder', async () => {
  write('é "a>', '');
  write('script', '#!/bin/cat\n');
  const { seen, all, problem } = await observe([
    shell(
      `rm -rf ${temporary}; mkdir d; cd d; cat ../é*; [ -e no ]; echo > b; mv b c; ln c e; ln -s c f; rm e`,
    ),
    shell('ls d; chmod 600 d/c; mkfifo g; ./script'),
  ]);
  expect(problem).toBeUndefined();
  const expected = [
    'mkdir d',
    'read d/../é "a>',
    'stat d/no missing',
    'replace d/b',
    'rename d/c',
    'read d/c',
  ].concat('create d/e', 'symlink d/f', 'remove d/e', 'list d', 'metadata d/c', 'create g', 'run ./script');
  expect(seen).toEqual(expect.arrayContaining(expected));
  expect(all).toContain('run /bin/cat');
});

traced('gives only what was opened, if asked to', async () => {
  write('a', '');
  const { seen, problem } = await observe(
    [shell('mkdir d; cd d; cat ../a no > b; [ -e c ]; echo *')],
    'opens',
  );
  expect([seen, problem]).toEqual([['replace d/b', 'read d/../a', 'read d/no missing', 'list d'], undefined]);
});

traced('runs a command unobserved if the disk is full', async () => {
  jest.spyOn(fs, 'statfsSync').mockReturnValueOnce({ bavail: 1, bsize: 4096, blocks: 100 });
  expect(await observe([shell('echo done')])).toMatchObject({
    result: { code: 0, stdout: 'done\n', stderr: '' },
    problem: { kind: 'incomplete', reason: 'the disk is too full for its trace' },
  });
});

compiled('follows descriptors', async () => {
  const program = compile(`
    char link[32]; long how[3] = {O_RDONLY};
    mkdir("d", 0777);
    int d = open("d", O_PATH);
    sprintf(link, "/proc/self/fd/%d", openat(d, ".", O_TMPFILE | O_WRONLY, 0600));
    linkat(AT_FDCWD, link, d, "a", AT_SYMLINK_FOLLOW);
    fchmod(syscall(SYS_openat2, d, "a", how, sizeof how), 0644);
    fchdir(d);
    truncate("/proc/self/cwd/a", 0);`);
  const { seen, problem } = await observe([program]);
  expect(problem).toBeUndefined();
  expect(seen.join('; ')).toBe(
    'run ./program; mkdir d; stat d; probe d; create d/a; read d/a; metadata d/a; probe d; probe d/a; replace d/a',
  );
});

traced('leaves a command its exit code, output, environment, descriptors, signals and children', async () => {
  const command = shell(
    'read children < /proc/$$/task/$$/children; echo $children $0 $PPID; env; ls /proc/self/fd; ' +
      'grep "^Sig[BI]" /proc/self/status; echo error >&2; exit 7',
  );
  const { result, problem } = await observe([command]);
  expect(result).toEqual(await run(command));
  expect([result.code, problem]).toEqual([7, undefined]);
});

traced.each(['SIGTERM', 'SIGKILL'])('lets %s to the group end a command', async (signal) => {
  const trace = tracer.start(folder, 'all');
  const [program, ...args] = [...trace.prefix, ...shell('echo $$; read line')];
  const child = spawn(program, args, { cwd: folder, detached: true });
  expect(Number(await once(child.stdout, 'data'))).toBe(child.pid);
  process.kill(-child.pid, signal);
  expect(await once(child, 'close')).toEqual([null, signal]);
  expect(await trace.read(() => undefined)).toBeUndefined();
});

traced('is incomplete while a process lives on, and lets that process work', async () => {
  const trace = tracer.start(folder, 'all');
  const [program, ...args] = [...trace.prefix, ...shell('(read line <&3; echo late > a; cat a) &')];
  const child = spawn(program, args, { cwd: folder, stdio: ['ignore', 'pipe', 'ignore', 'pipe'] });
  const output = [];
  child.stdout.on('data', (text) => output.push(text));
  await once(child, 'exit');
  expect(await trace.read(() => undefined)).toMatchObject({ kind: 'incomplete' });
  child.stdio[3].end();
  await once(child, 'close');
  expect(output.join('')).toBe('late\n');
});

describe.each([
  ['a port', () => ({ host: '127.0.0.1', port: 0 })],
  ['a socket', () => ({ path: path.join(folder, 'socket') })],
  ['an abstract socket', () => ({ path: `\0${folder}` })],
])('%s', (_, address) => {
  const connect = (to) => `net.connect(${to}).on('error', () => {}).end()`;

  traced("is blind while it is another process's", async () => {
    const server = net.createServer().listen(address());
    await once(server, 'listening');
    const client = node(connect(JSON.stringify({ ...address(), port: server.address().port })));
    const open = await observe([client]);
    await once(server.close(), 'close');
    expect(open.problem?.kind).toBe('blind');
    expect((await observe([client])).problem).toBeUndefined();
  });

  traced("is not blind if it is the task's own", async () => {
    const own = JSON.stringify(address());
    const client = connect(`{ ...${own}, port: server.address().port }`);
    const script = `const server = net.createServer(() => process.exit(5)).listen(${own}, () => ${client})`;
    expect(await observe([node(script)])).toMatchObject({ result: { code: 5 }, problem: undefined });
  });
});

compiled('is blind to io_uring, where the kernel allows it', async () => {
  const program = compile('int params[30] = {0}; return syscall(SYS_io_uring_setup, 256, params) < 0;');
  const { result, problem } = await observe([program]);
  expect(problem?.kind).toBe(result.code === 0 ? 'blind' : undefined);
});

traced.each(['0', '1'])("sees Node's reads or is blind, with UV_USE_IO_URING=%s", async (value) => {
  const script = 'fs.readFile("a", () => {})';
  const { seen, problem } = await observe([['env', `UV_USE_IO_URING=${value}`, ...node(script)]]);
  if (value === '1' && problem) expect(problem.kind).toBe('blind');
  else expect([seen, problem]).toEqual([expect.arrayContaining(['read a missing']), undefined]);
});

compiled.each([
  ['ptrace', ['ptrace(PTRACE_TRACEME, 0, 0, 0);']],
  ['LeakSanitizer', ['', '-fsanitize=leak']],
])('notices that it disturbs %s', async (_, source) => {
  expect((await observe([compile(...source)])).problem?.kind).toBe('disturbed');
});

// Only root can make a program that belongs to another user.
(process.getuid?.() === 0 ? traced : test.skip)(
  'notices a setuid program only if it would change the user',
  async () => {
    const program = path.join(folder, 'id');
    fs.copyFileSync('/usr/bin/id', program);
    fs.chmodSync(program, 0o4755);
    expect((await observe([[program]])).problem).toBeUndefined();
    fs.chownSync(program, 65534, 65534);
    fs.chmodSync(program, 0o4755);
    expect((await observe([[program]])).problem?.kind).toBe('disturbed');
  },
);
