import fs from 'node:fs';
import path from 'node:path';
import { readTrace } from '../../../../src/cache/observe/strace/strace';
import { temporaryFolder } from '../../../support/project';

const file = path.join(temporaryFolder(), 'trace');
const START = '1  execve("/none/sh", 0x1, 0x2) = 0';
const summary = (calls) => `    calls syscall\n--------- -------\n${String(calls).padStart(9)} total\n`;
const whole = (lines) =>
  [START, ...lines, summary(1 + lines.filter((line) => /\) += (?!\?$)/.test(line)).length)].join('\n');

async function readText(text) {
  fs.writeFileSync(file, text, 'latin1');
  const descriptor = fs.openSync(file, 'r');
  const accesses = [];
  const problem = await readTrace(descriptor, '/w', (access) => accesses.push(access), { lingerMs: 0 });
  fs.closeSync(descriptor);
  return { accesses, problem };
}

const inWords = ({ op, how = op, path, from, target, found, follow, existed, folder }) =>
  [how, from, path, target, found === false && 'missing', follow === false && 'nofollow']
    .concat(existed && 'existed', folder && 'folder')
    .filter(Boolean)
    .join(' ');

/** The accesses after the shell's own start, and then the kind of problem. */
async function read(text) {
  const { accesses, problem } = await readText(
    whole(text.split(/\n */).map((line) => line.replace(/^(?=[a-z])/, '1 '))),
  );
  return [...accesses.slice(1).map(inWords), ...(problem ? [problem.kind] : [])].join('; ');
}

const ENOENT = '= -1 ENOENT (No such file or directory)';
const open = (flags, result = '= 3</w/a>') => `openat(AT_FDCWD</w>, "a", ${flags}) ${result}`;

test.each([
  [open('O_RDONLY|O_CLOEXEC'), 'read /w/a'],
  [open('O_RDONLY|O_NOFOLLOW', '= -1 ELOOP (Too many levels)'), 'probe /w/a nofollow'],
  [open('O_RDONLY', ENOENT), 'read /w/a missing'],
  [open('O_RDONLY', '= -1 EACCES (Permission denied)'), 'probe /w/a'],
  [open('O_RDONLY|O_PATH'), 'stat /w/a'],
  [open('O_RDONLY|O_DIRECTORY'), 'probe /w/a'],
  [open('O_RDWR'), 'read /w/a; edit /w/a'],
  [open('O_RDWR|O_CREAT, 0666'), 'edit /w/a; read /w/a'],
  [open('O_WRONLY|O_CREAT|O_APPEND, 0666'), 'edit /w/a'],
  [open('O_WRONLY|O_CREAT|O_TRUNC, 0666'), 'replace /w/a'],
  [open('O_WRONLY|O_TRUNC'), 'probe /w/a; replace /w/a'],
  [open('O_WRONLY|O_CREAT|O_EXCL, 0666'), 'create /w/a nofollow'],
  [open('O_WRONLY|O_CREAT|O_EXCL, 0666', '= -1 EEXIST (File exists)'), 'probe /w/a nofollow'],
  [`creat("d/a", 0666) ${ENOENT}`, 'probe /w/d missing; probe /w/d/a missing'],
  ['openat2(3</d>, "../a", {flags=O_RDONLY, resolve=RESOLVE_NO_XDEV}, 24) = 4</a>', 'read /d/../a'],
  ['openat2(3</d>, "/a", {flags=O_RDONLY, resolve=RESOLVE_IN_ROOT}, 24) = 4</d/a>', 'blind'],
  ['openat(3</a\\76, \\"(b>, "c\\") = 0, [", O_RDONLY) = 4</x) = 1>', 'read /a>, "(b/c") = 0, ['],
  ['lstat("a", 0x1)      = 0', 'stat /w/a nofollow'],
  ['statx(AT_FDCWD</w>, "a", AT_SYMLINK_NOFOLLOW, STATX_ALL, 0x1) = 0', 'stat /w/a nofollow'],
  ['statx(0</dev/null>, NULL, 0, STATX_ALL, NULL) = -1 EFAULT (Bad address)', ''],
  ['newfstatat(3</w/a>, "", 0x1, AT_EMPTY_PATH) = 0', ''],
  ['newfstatat(AT_FDCWD</w>, "", 0x1, AT_EMPTY_PATH) = 0', 'stat /w'],
  ['listxattr("a", 0x1, 0) = 0', 'stat /w/a'],
  ['lsetxattr("a", "user.a", ""..., 1, 0) = 0', 'metadata /w/a nofollow'],
  ['readlink("a", 0x1, 9) = -1 EINVAL (Invalid argument)', 'probe /w/a nofollow'],
  ['access("a/b", F_OK) = -1 ENOTDIR (Not a directory)', 'probe /w/a/b missing'],
  ['utimensat(3</w/a>, NULL, 0x1, 0) = 0', 'metadata /w/a'],
  [
    'fchmod(3</w/a>(deleted), 0600) = 0\nfchmod(3</w/a (deleted)>, 0600) = 0\nfchown(1<pipe:[7]>, 0, 0) = 0',
    '',
  ],
  ['truncate("a", 0) = 0\ntruncate("b", 5) = 0', 'probe /w/a; replace /w/a; read /w/b; edit /w/b'],
  ['mkdir("a", 0777) = -1 EEXIST (File exists)', 'mkdir /w/a existed'],
  ['unlinkat(3</d>, "a", AT_REMOVEDIR) = 0', 'remove /d/a folder'],
  ['rmdir("a") = -1 ENOTEMPTY (Directory not empty)', 'list /w/a nofollow; probe /w/a nofollow'],
  ['symlinkat("../t", 3</d>, "a") = 0', 'symlink /d/a ../t'],
  ['link("a", "b") = 0', 'read /w/a nofollow; create /w/b nofollow'],
  [
    'renameat2(3</d>, "a", 4</e>, "b", RENAME_NOREPLACE) = 0',
    'probe /e/b missing nofollow; rename /d/a /e/b',
  ],
  ['renameat2(3</d>, "a", 4</e>, "b", RENAME_EXCHANGE) = 0', 'blind'],
  ['execveat(3</none/a>, "", 0x1, 0x2, AT_EMPTY_PATH) = 0', 'run /none/a'],
  ['access("/proc/self/cwd/a", F_OK) = 0', 'probe /w/a'],
  ['open("/dev/fd/7", O_WRONLY|O_CREAT|O_TRUNC, 0666) = 3</w/a>', 'replace /w/a'],
  [`${open('O_RDONLY|O_PATH')}\nchmod("/proc/self/fd/3", 0700) = 0`, 'stat /w/a; metadata /w/a'],
  ['access("/proc/self/fd/9/a", F_OK) = 0', 'incomplete'],
  ['access("\\377", F_OK) = 0\naccess("a", F_OK) = 0', 'probe /w/a; incomplete'],
  ['access(0x7ffd, F_OK) = 0', 'incomplete'],
  ['syscall_0x1ff(0x1) = 0', 'incomplete'],
  ['chroot("/d") = 0', 'blind'],
  ['chroot("/d") = -1 EPERM (Operation not permitted)', ''],
  [
    'seccomp(SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, 0x1) = 3<anon_inode:seccomp notify>',
    'blind',
  ],
  ['System call usage summary for 32 bit mode:', 'blind'],
  ['junk\nchroot("/d") = 0\nptrace(PTRACE_TRACEME) = -1 EPERM (Operation not permitted)', 'disturbed'],
  ['clone(child_stack=0x1, flags=CLONE_VM|CLONE_FS|CLONE_UNTRACED) = 2', 'disturbed'],
  [
    'epoll_create1(0) = 3\nio_uring_setup(256, {flags=0, features=IORING_FEAT_SQPOLL_NONFIXED}) = 4<anon_inode:[io_uring]>',
    '',
  ],
  [
    `epoll_create1(0) = 3\nopenat(AT_FDCWD</w>, "/proc/version_signature", O_RDONLY) = 4\nio_uring_setup(256, {flags=0}) = 4`,
    'read /proc/version_signature',
  ],
  ['epoll_create1(0) = 3\neventfd2(0, 0) = 4\nio_uring_setup(256, {flags=0}) = 5', 'blind'],
])('%s', async (text, expected) => {
  expect(await read(text)).toBe(expected);
});

test.each([
  [
    'a child that acts before its parent knows of it',
    `chdir("a") = 0
     vfork( <unfinished ...>
     2 chdir("b") = 0
     2 execve("c", 0x1, 0x2 <unfinished ...>
     1 <... vfork resumed>) = 2
     2 <... execve resumed>) = 0
     unlink("d") = 0`,
    'probe /w/a; probe /w/a/b; run /w/a/b/c; remove /w/a/d',
  ],
  [
    'threads that share their folder',
    'clone3({flags=CLONE_VM|CLONE_FS} => {parent_tid=[2]}, 88) = 2\n2 fchdir(3</d>) = 0\nunlink("a") = 0',
    'probe /d; remove /d/a',
  ],
  [
    'a process id that is used again',
    'fork() = 2\n2 chdir("/d") = 0\nfork( <unfinished ...>\n2 unlink("a") = 0\n1 <... fork resumed>) = 2',
    'probe /d; remove /w/a',
  ],
  [
    'a call that overlaps a change of folder',
    `clone(flags=CLONE_FS) = 2
     2 faccessat(AT_FDCWD</w>, "a", F_OK <unfinished ...>
     chdir("d") = 0
     2 <... faccessat resumed>) = 0
     unlink("b") = 0`,
    'probe /w/d; probe /w/a; remove /w/d/b',
  ],
  [
    'a thread that replaces the program',
    `clone(flags=CLONE_FS) = 2
     2 execve("a", 0x1, 0x2 <pid changed to 1 ...>
     1 +++ superseded by execve in pid 2 +++
     1 <... execve resumed>) = 0`,
    'run /w/a',
  ],
  ['a process of unknown origin', '2 unlink("a") = 0', 'incomplete'],
  ['a process killed in a look', 'stat("a",  <unfinished ...>) = ?\n1 ???( <unfinished ...>', ''],
  ['a dying thread with a senseless result', 'stat("a", 0x1) = -1 (errno 18446744073709551354)', ''],
  ['a process killed in a change', 'unlink("a" <unfinished ...>\n1 <... unlink resumed>) = ?', 'incomplete'],
])('follows %s', async (_, text, expected) => {
  expect(await read(text)).toBe(expected);
});

const tcp = (port, host = '127.0.0.1') =>
  `{sa_family=AF_INET, sin_port=htons(${port}), sin_addr=inet_addr("${host}")}, 16`;
const connecting = `connect(3<TCP:[1]>, ${tcp(80)}) = -1 EINPROGRESS (Operation now in progress)`;
test.each([
  [connecting, 'blind'],
  [`${connecting}\ngetsockopt(3<TCP:[1]>, SOL_SOCKET, SO_ERROR, [ECONNREFUSED], [4]) = 0`, ''],
  [
    `${connecting}\n${connecting}\ngetsockopt(3<TCP:[1]>, SOL_SOCKET, SO_ERROR, [ECONNREFUSED], [4]) = 0`,
    'blind',
  ],
  [`${connecting}\nlisten(4<TCPv6:[[::]:80]>, 511) = 0`, ''],
  [`bind(4<UDP:[2]>, ${tcp(80)}) = 0\n${connecting}`, 'blind'],
  [`connect(3<TCP:[1]>, ${tcp(80, '203.0.113.1')}) = 0`, ''],
  [`connect(3<TCP:[1]>, ${tcp(53, '127.0.0.53')}) = 0`, ''],
  [
    'connect(3<TCPv6:[1]>, {sin6_port=htons(80), inet_pton(AF_INET6, "::ffff:127.0.0.1", &sin6_addr)}, 28) = 0',
    'blind',
  ],
  ['connect(3<UNIX-STREAM:[1]>, {sa_family=AF_UNIX, sun_path="/var/run/nscd/socket"}, 110) = 0', ''],
  ['connect(3<UNIX-STREAM:[1]>, {sa_family=AF_UNIX, sun_path="/run/docker.sock"}, 110) = 0', 'blind'],
  ['connect(3<UNIX-STREAM:[1]>, {sa_family=AF_UNIX, sun_path=@"a"}, 4) = 0', 'blind'],
])('%s', async (text, expected) => {
  expect(await read(text)).toBe(expected);
});

describe('with random input', () => {
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const lines = [
    open('O_RDONLY'),
    '1 vfork( <unfinished ...>',
    '2 chdir("d") = 0',
    '2 renameat(3</d>, "a", AT_FDCWD</w/d>, "\\303\\251" <unfinished ...>',
    '1 <... vfork resumed>) = 2',
    `1 stat("b", 0x1) ${ENOENT}`,
    '2 <... renameat resumed>) = 0',
    '1 getdents64(3</w>, 0x1, 32768) = 48',
    '1 symlink("a", "b") = 0',
  ].map((line) => line.replace(/^(?=[a-z])/, '1 '));
  const text = whole(lines);

  test('a trace that lacks a part gives every access, or is incomplete', async () => {
    const intact = await readText(text);
    expect([intact.accesses.length, intact.problem]).toEqual([7, undefined]);
    for (let round = 0; round < 600; round++) {
      const from = below(text.length);
      const cut = text.slice(0, from) + (round % 4 ? text.slice(from + 1 + below(120)) : '');
      const { accesses, problem } = await readText(cut);
      if (!problem) expect([cut, accesses.length]).toEqual([cut, 7]);
    }
  });

  test('a damaged trace gives absolute paths, and never throws', async () => {
    for (let round = 0; round < 600; round++) {
      const letters = [...text];
      for (let edits = 1 + below(4); edits > 0; edits--)
        letters[below(text.length)] = '"\\<>(){},= \n?0\0\xff'[below(16)];
      const { accesses } = await readText(letters.join(''));
      expect(accesses.filter(({ path }) => !path.startsWith('/'))).toEqual([]);
    }
  });

  test('any name comes back as it was', async () => {
    const letter = () =>
      String.fromCodePoint([1 + below(127), 0xe9, 0xfeff, 0x1f600][Math.max(0, below(12) - 8)]);
    const names = Array.from({ length: 500 }, () => `n${Array.from({ length: below(12) }, letter).join('')}`);
    const escaped = (name, special) =>
      Buffer.from(name)
        .toString('latin1')
        .replace(/["\\]/g, '\\$&')
        .replace(/\n/g, '\\n')
        .replace(special, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`);
    const call = (name) =>
      `1 unlinkat(3</${escaped(name, /[^ -~]|[<>]/g)}>, "${escaped(name, /[^ -~]/g)}", 0) = 0`;
    const { accesses, problem } = await readText(whole(names.map(call)));
    expect(problem).toBeUndefined();
    expect(accesses.slice(1).map(({ path }) => path)).toEqual(names.map((name) => `/${name}/${name}`));
  });
});
