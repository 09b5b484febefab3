// From system calls to accesses.
import fs from 'node:fs';
import path from 'node:path';
import { isSystemError } from '../../../system/errors';
import { withFile } from '../../../system/files';
import { type Call, isDeleted, pathOf, stringOf, UnreadableLine } from './lines';
import { Sockets } from './sockets';
import type { Access, Scope, TraceProblem } from '../tracer';

type Look = Extract<Access, { op: 'look' }>['how'];
type Write = Extract<Access, { op: 'write' }>['how'];

/** The calls that name a file, by what they do. `@` marks those whose paths follow a folder's descriptor. */
const FILE_CALLS = {
  open: 'open creat @openat @openat2',
  run: 'execve @execveat',
  list: 'getdents getdents64',
  chdir: 'chdir fchdir',
  stat: 'stat lstat @newfstatat @statx getxattr lgetxattr listxattr llistxattr @getxattrat @listxattrat @file_getattr',
  probe: 'access @faccessat @faccessat2 readlink @readlinkat statfs',
  metadata:
    'chmod fchmod @fchmodat @fchmodat2 chown lchown fchown @fchownat utime utimes @futimesat @utimensat @file_setattr ' +
    'setxattr lsetxattr fsetxattr @setxattrat removexattr lremovexattr fremovexattr @removexattrat',
  truncate: 'truncate',
  mknod: 'mknod @mknodat',
  mkdir: 'mkdir @mkdirat',
  remove: 'rmdir unlink @unlinkat',
  symlink: 'symlink @symlinkat',
  link: 'link @linkat',
  rename: 'rename @renameat @renameat2',
};
type Kind = keyof typeof FILE_CALLS;

const SHAPES = new Map(
  Object.entries(FILE_CALLS).flatMap(([kind, names]) =>
    names.split(' ').map((marked) => {
      const name = marked.replace('@', '');
      const at = marked !== name;
      const byDescriptor = !at && /^(?:f|getdents)/.test(name);
      const follows = !/^(?:l(?!ist)|readlink|mk|rm|unlink|symlink|rename)/.test(name);
      return [name, { kind: kind as Kind, at, byDescriptor, follows }] as const;
    }),
  ),
);
type Shape = NonNullable<ReturnType<typeof SHAPES.get>>;

const FORKS = ['clone', 'clone3', 'fork', 'vfork'];
const SOCKET_CALLS = ['bind', 'listen', 'connect', 'getsockopt'];
/** After these a path no longer means what it means to us, or a file is opened without one. */
const BLINDING = ['chroot', 'pivot_root', 'mount', 'move_mount', 'setns', 'open_by_handle_at'];
const SIGNS = ['unshare', 'ptrace', 'seccomp', 'io_uring_setup', 'epoll_create1', 'eventfd2'];

export function callsToTrace(scope: Scope): string[] {
  const files = [...SHAPES].filter(
    ([, { kind }]) => scope === 'all' || /open|run|list|chdir|rename/.test(kind),
  );
  return [
    ...files.map(([name]) => name),
    ...FORKS,
    ...BLINDING,
    ...SIGNS,
    ...(scope === 'all' ? SOCKET_CALLS : []),
  ];
}

/** The calls whose structures are read. For the others, strace is spared fetching and printing them. */
export const DETAILED_CALLS = ['openat2', 'clone3', 'io_uring_setup', ...SOCKET_CALLS];

/** Errors that come before the path is looked at, or after which the call is made again. */
const TELLS_NOTHING = /^E(?:FAULT|BADF|NOSYS|INTR|NAMETOOLONG|RESTART\w*)$/;
const PROCESS_LINK =
  /^\/(?:dev|proc\/(?:self|thread-self|(\d+))(?:\/task\/\d+)?)\/(?:(cwd|root)|fd\/(\d+))(\/.*)?$/s;

interface Thread {
  /** Shared between threads that change folder together. */
  cwd: { path?: string };
  lastCall?: string;
  /** The descriptor that it opened last. Older ones may since have been closed or replaced, unseen. */
  opened?: string;
}

export class Translator {
  /** How many commands have started. */
  started = 0;
  readonly sockets = new Sockets();
  private readonly threads = new Map<number, Thread>();
  private readonly programs = new Map<string, Program>();

  constructor(
    private readonly directory: string,
    private readonly onAccess: (access: Access) => void,
    private readonly onProblem: (problem: TraceProblem) => void,
  ) {}

  take(call: Call): void {
    let thread = this.threads.get(call.pid);
    if (!thread) {
      const isCommand = call.name === 'execve';
      if (isCommand) this.started++;
      this.threads.set(call.pid, (thread = { cwd: { path: isCommand ? this.directory : undefined } }));
    }
    const shape = SHAPES.get(call.name);
    if (!shape) this.otherCall(call, thread);
    else if (call.error === undefined || !TELLS_NOTHING.test(call.error)) this.fileCall(call, shape, thread);
    // Between the two calls that `lastCall` is kept for, libuv reads the kernel's version.
    if (call.args[1] !== '"/proc/version_signature"') thread.lastCall = call.name;
  }

  private otherCall(call: Call, thread: Thread): void {
    const { name, args, result, error } = call;
    const text = args.join();
    const blind = (reason: string): void => (error ? undefined : this.onProblem({ kind: 'blind', reason }));
    // LeakSanitizer calls `ptrace` from a thread that it hides from tracers.
    if (name === 'ptrace' || (FORKS.includes(name) && text.includes('CLONE_UNTRACED')))
      this.onProblem({ kind: 'disturbed', reason: 'it uses a debugger, a sanitizer or a tracer of its own' });
    else if (FORKS.includes(name)) {
      const cwd = text.includes('CLONE_FS') ? thread.cwd : { ...thread.cwd };
      if (Number(result) > 0) this.threads.set(Number(result), { cwd });
    } else if (SOCKET_CALLS.includes(name)) {
      const file = this.sockets.take(call, (given) => this.absolute(given, thread));
      if (file !== undefined && name === 'bind' && !error) this.write('create', file, false);
    } else if (BLINDING.includes(name)) blind(`it called ${name}`);
    else if (name === 'unshare') {
      if (!error && /CLONE_(?:FS|NEWNS|NEWUSER)/.test(text)) thread.cwd = { ...thread.cwd };
    } else if (name === 'seccomp') {
      if (text.includes('NEW_LISTENER')) blind('it intercepts its own system calls');
    } else if (name === 'io_uring_setup') {
      // libuv makes a ring of this size straight after its epoll descriptor, and only polls with it.
      const polls =
        thread.lastCall === 'epoll_create1' && args[0] === '256' && !text.includes('SETUP_SQPOLL');
      if (!polls) blind('it may open files through io_uring');
    } else if (!SIGNS.includes(name) && result !== '?') throw new UnreadableLine();
  }

  private fileCall(call: Call, shape: Shape, thread: Thread): void {
    const { name, args, result, error } = call;
    const { kind } = shape;
    const width = shape.at ? 2 : 1;
    const first = kind === 'symlink' ? 1 : 0;
    const twoPaths = kind === 'link' || kind === 'rename';
    const rest = args.slice(first + (twoPaths ? 2 : 1) * width);
    const flags = name === 'creat' ? 'O_WRONLY|O_CREAT|O_TRUNC' : rest.join();
    if (result === '?') {
      // A process that was killed during a call has learnt nothing from it, but may have changed something.
      if (kind === 'open' ? !/O_CREAT|O_TRUNC/.test(flags) : /run|list|chdir|stat|probe/.test(kind)) return;
      throw new UnreadableLine('one of its processes was killed while it changed a file');
    }
    // The details of an open file are covered by the call that opened it.
    if (
      kind === 'stat' &&
      shape.at &&
      (args[1] === '""' || args[1] === 'NULL') &&
      !args[0]?.startsWith('AT_')
    )
      return;
    if (kind === 'list' && result === '0') return;
    if (flags.includes('RESOLVE_IN_ROOT'))
      return this.onProblem({ kind: 'blind', reason: 'it opened a file under a root of its own' });

    const follow = shape.follows ? !flags.includes('_NOFOLLOW') : flags.includes('AT_SYMLINK_FOLLOW');
    const file = this.pathAt(call, shape, first, thread, follow);
    const second = twoPaths ? this.pathAt(call, shape, width, thread, false) : undefined;
    if (kind === 'open' && !error) thread.opened = result;
    if (error) return this.failed(kind, error, flags, follow, file, second);
    if (kind === 'chdir') thread.cwd.path = file;
    if (kind === 'link' && second !== undefined) {
      if (file !== undefined) this.look('read', file, follow);
      return this.write('create', second, false);
    }
    if (file === undefined) return;
    if (kind === 'rename' && second !== undefined) return this.rename(file, second, flags);
    switch (kind) {
      case 'open':
        return this.open(file, flags, follow);
      case 'run':
        return this.run(file, thread);
      case 'stat':
      case 'probe':
      case 'list':
        return this.look(kind, file, follow);
      case 'chdir':
        return this.look('probe', file, true);
      case 'metadata':
        return this.write('metadata', file, follow);
      case 'truncate':
        return this.open(file, flags === '0' ? 'O_WRONLY|O_TRUNC' : 'O_RDWR', true);
      case 'mknod':
        return this.write('create', file, false);
      case 'mkdir':
        return this.onAccess({ op: 'mkdir', path: file, existed: false });
      case 'remove':
        return this.onAccess({
          op: 'remove',
          path: file,
          folder: name === 'rmdir' || flags.includes('REMOVEDIR'),
        });
      case 'symlink':
        return this.onAccess({ op: 'symlink', path: file, target: stringOf(args[0]) });
      default:
        throw new UnreadableLine();
    }
  }

  private open(file: string, flags: string, follow: boolean): void {
    if (!/O_RDONLY|O_WRONLY|O_RDWR|O_ACCMODE/.test(flags)) throw new UnreadableLine();
    if (flags.includes('O_PATH')) return this.look('stat', file, follow);
    if (/O_DIRECTORY|O_TMPFILE/.test(flags)) return this.look('probe', file, follow);
    const creates = flags.includes('O_CREAT');
    if (creates && flags.includes('O_EXCL')) return this.write('create', file, false);
    const empties = flags.includes('O_TRUNC');
    const reads = !empties && !flags.includes('O_WRONLY');
    if (!creates) this.look(reads ? 'read' : 'probe', file, follow);
    if (creates || empties || !flags.includes('O_RDONLY'))
      this.write(empties ? 'replace' : 'edit', file, follow);
    if (creates && reads) this.look('read', file, follow);
  }

  private rename(from: string, to: string, flags: string): void {
    if (flags.includes('RENAME_EXCHANGE'))
      return this.onProblem({ kind: 'blind', reason: 'it swapped two paths' });
    if (flags.includes('RENAME_NOREPLACE')) this.look('probe', to, false, false);
    this.onAccess({ op: 'rename', from, path: to });
  }

  /** The kernel opens a script's interpreter unseen, which may be a script too, up to a depth of four. */
  private run(file: string, thread: Thread, depth = 0): void {
    this.look('run', file, true);
    const program = this.programs.get(file) ?? inspect(file);
    this.programs.set(file, program);
    if (program.privileged)
      this.onProblem({
        kind: 'disturbed',
        reason: 'it runs a program that raises its privileges, such as sudo',
      });
    if (program.interpreter !== undefined && depth < 4)
      this.run(this.absolute(program.interpreter, thread), thread, depth + 1);
  }

  private failed(
    kind: Kind,
    error: string,
    flags: string,
    follow: boolean,
    file?: string,
    second?: string,
  ): void {
    if (file === undefined) return;
    if (kind === 'mkdir' && error === 'EEXIST')
      return this.onAccess({ op: 'mkdir', path: file, existed: true });
    if (error === 'ENOTEMPTY') this.look('list', second ?? file, false);
    if (second !== undefined) {
      // The error does not say which of the paths it is about.
      for (const one of [file, second, path.dirname(second)])
        this.look('probe', one, false, fs.existsSync(one));
      return;
    }
    const wantsFolder = kind === 'chdir' || kind === 'remove' || flags.includes('O_DIRECTORY');
    // These also come from a file in place of a folder, and from a script whose interpreter is missing.
    const unclear = error === 'ENOTDIR' ? wantsFolder : error === 'ENOENT' && kind === 'run';
    if ((error !== 'ENOENT' && error !== 'ENOTDIR') || (unclear && fs.existsSync(file))) {
      const interpreter = kind === 'run' && unclear ? inspect(file).interpreter : undefined;
      if (interpreter?.startsWith('/')) this.look('run', interpreter, true, false);
      return this.look(
        kind === 'run' && unclear ? 'run' : 'probe',
        file,
        follow && !flags.includes('O_EXCL'),
      );
    }
    const creates = /mk|symlink/.test(kind) || flags.includes('O_CREAT');
    if (creates && error === 'ENOENT') this.look('probe', path.dirname(file), true, false);
    const reads = kind === 'open' && !creates && !flags.includes('O_WRONLY');
    this.look(reads ? 'read' : kind === 'run' || kind === 'stat' ? kind : 'probe', file, follow, false);
  }

  /** The path that starts at an argument. A pipe, a deleted file and an empty name have none. */
  private pathAt(
    call: Call,
    shape: Shape,
    index: number,
    thread: Thread,
    follow: boolean,
  ): string | undefined {
    const descriptor = shape.at || shape.byDescriptor ? call.args[index] : undefined;
    const arg = shape.byDescriptor ? 'NULL' : call.args[shape.at ? index + 1 : index];
    const given = arg === 'NULL' ? '' : stringOf(arg);
    if (given === '' && (descriptor === undefined || call.error === 'ENOENT')) return undefined;
    let file: string | undefined = given;
    if (descriptor !== undefined && descriptor !== 'AT_FDCWD') {
      // The kernel's word corrects ours, which a renamed folder or a changed link can put out of date.
      if (descriptor.startsWith('AT_FDCWD') && !call.overlapped) thread.cwd.path = pathOf(descriptor);
      if (given === '') return isDeleted(descriptor) ? undefined : pathOf(descriptor);
      if (!given.startsWith('/')) file = join(pathOf(descriptor), given);
    }
    file = this.absolute(file, thread);
    const [link, pid, place, number, below = ''] = PROCESS_LINK.exec(file) ?? [];
    if (link === undefined || (below === '' && !follow)) return file;
    if (shape.kind === 'open' && !call.error && below === '')
      return isDeleted(call.result) ? undefined : pathOf(call.result);
    const owner = pid === undefined ? thread : this.threads.get(Number(pid));
    if (owner && place !== undefined) return join(place === 'cwd' ? owner.cwd.path : '/', below.slice(1));
    if (owner?.opened?.startsWith(`${number}<`))
      return isDeleted(owner.opened) ? undefined : join(pathOf(owner.opened), below.slice(1));
    if (shape.kind === 'open' && !call.error) return pathOf(call.result);
    // As with any descriptor, a look at it is covered by the call that opened it.
    if (below === '' && (call.error || !/metadata|truncate/.test(shape.kind))) return undefined;
    throw new UnreadableLine('it reached a file through /proc in a way that cannot be followed');
  }

  private absolute(given: string, thread: Thread): string {
    return given.startsWith('/') ? given : join(thread.cwd.path, given);
  }

  private look(how: Look, file: string, follow: boolean, found = true): void {
    this.onAccess({ op: 'look', how, path: file, follow, found });
  }

  private write(how: Write, file: string, follow: boolean): void {
    this.onAccess({ op: 'write', how, path: file, follow });
  }
}

/** Unlike `path.join` it keeps `..`, whose meaning depends on links. */
function join(folder: string | undefined, name: string): string {
  if (folder === undefined)
    throw new UnreadableLine('the folder in which one of its processes ran is not known');
  if (name === '' || name === '.') return folder;
  return folder === '/' ? `/${name}` : `${folder}/${name}`;
}

interface Program {
  /** Whether it would gain rights, which the kernel refuses under a tracer. */
  privileged?: boolean;
  interpreter?: string;
}

function inspect(file: string): Program {
  // Every snap starts through this program, which has capabilities where it is not setuid.
  const program: Program = { privileged: file.endsWith('/snap-confine') };
  try {
    if (!fs.existsSync(file)) return program;
    const stat = fs.statSync(file);
    if (!stat.isFile()) return program;
    program.privileged ||=
      ((stat.mode & 0o4000) !== 0 && stat.uid !== process.geteuid?.()) ||
      ((stat.mode & 0o2010) === 0o2010 && stat.gid !== process.getegid?.());
    const head = Buffer.alloc(256);
    withFile(file, 'r', (descriptor) => fs.readSync(descriptor, head));
    program.interpreter = /^#![ \t]*([^ \t\n\0]+)/.exec(head.toString())?.[1];
  } catch (error) {
    // It may be run but not read.
    if (!isSystemError(error)) throw error;
  }
  return program;
}
