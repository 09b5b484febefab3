// Watching a task's processes with strace.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isSystemError } from '../../../system/errors';
import { findProgram } from '../../../system/programs';
import type { Variables } from '../../../system/variables';
import { readSpan } from '../../files/span';
import { callsToTrace, DETAILED_CALLS, Translator } from './calls';
import { LineParser } from './lines';
import type { Access, Scope, Trace, TraceProblem, Tracer } from '../tracer';

const PROBE_MS = 3000;
/** How long a process may outlive its task. esbuild's service, for one, ends within moments. */
const LINGER_MS = 1000;
/** On a full disk strace goes on, but complains into the task's output. */
const MIN_FREE_BYTES = 2 ** 25;
const GRAVITY = ['incomplete', 'blind', 'crashed', 'disturbed'];

/** Gives a tracer that has been seen to work, or else what completes "Nothing is observed, because". */
export async function openStrace(env: Variables, temporaryFolder: string): Promise<Tracer | string> {
  if (process.platform !== 'linux') return 'that needs Linux';
  const strace = findProgram('strace', env);
  if (strace === undefined) return 'strace is not on PATH';
  const tracer: Tracer = {
    start: (directory, scope) => startTrace(strace, temporaryFolder, directory, scope),
  };
  const complaint = await probe(tracer, env);
  return complaint === undefined ? tracer : `strace cannot trace here: ${complaint}`;
}

function optionsFor(scope: Scope): string[] {
  // With `?`, a call that this version or this processor lacks is no error.
  const list = (calls: readonly string[]): string => calls.map((name) => `?${name}`).join();
  return [
    // The command keeps its process id and parent, and strace runs in a session that the task's signals don't reach.
    '-DDD',
    '-f',
    '--seccomp-bpf',
    `--trace=${list(callsToTrace(scope))}`,
    `--verbose=${list(DETAILED_CALLS)}`,
    '--decode-fds=path,socket',
    '--string-limit=0',
    '--signal=none',
    '--quiet=attach,exit,path-resolution,personality',
    // The closing count of calls shows that every process has ended, and that no line is missing.
    '--summary',
    '--summary-columns=calls,name',
    '--output-append-mode',
  ];
}

function isAlmostFull(place: string): boolean {
  const { bavail, bsize, blocks } = fs.statfsSync(place);
  return blocks > 0 && bavail * bsize < MIN_FREE_BYTES;
}

function startTrace(strace: string, folder: string, directory: string, scope: Scope): Trace {
  let descriptor: number | undefined;
  let failure = 'its trace was discarded';
  try {
    // The file has no name while it is in use, so no task can remove it and no crash can leave it behind.
    const file = path.join(folder, `dagrun-${randomUUID()}.trace`);
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (isAlmostFull(folder)) failure = 'the disk is too full for its trace';
    else descriptor = fs.openSync(file, 'wx+', 0o600);
    fs.rmSync(file, { force: true });
  } catch (error) {
    if (!isSystemError(error)) throw error;
    failure = `there is no place for its trace (${error.code})`;
  }
  const discard = (): void => {
    if (descriptor === undefined) return;
    // A process that lives on keeps the file open, and so its space in use.
    fs.ftruncateSync(descriptor);
    fs.closeSync(descriptor);
    descriptor = undefined;
  };
  const output = `--output=/proc/${process.pid}/fd/${descriptor}`;
  return {
    prefix: descriptor === undefined ? [] : [strace, ...optionsFor(scope), output, '--'],
    discard,
    async read(onAccess, gone) {
      if (descriptor === undefined) return { kind: 'incomplete', reason: failure };
      const onOpen = (access: Access): void => {
        if (access.op !== 'look' || (access.how !== 'stat' && access.how !== 'probe')) onAccess(access);
      };
      // Taken over, so that `discard` cannot close it in the middle.
      const own = descriptor;
      descriptor = undefined;
      try {
        // On a full disk, a tracer that has done no harm cannot write its last line either.
        const limits = { gone: isAlmostFull(`/proc/self/fd/${own}`) ? 0 : gone };
        return await readTrace(own, directory, scope === 'all' ? onAccess : onOpen, limits);
      } finally {
        descriptor = own;
        discard();
      }
    },
  };
}

/** Reads until every strace that wrote to the file has ended, or `lingerMs` have passed after its present end. */
export async function readTrace(
  descriptor: number,
  directory: string,
  onAccess: (access: Access) => void,
  { lingerMs = LINGER_MS, gone = 0 } = {},
): Promise<TraceProblem | undefined> {
  let gravest: TraceProblem | undefined;
  const report = (problem: TraceProblem): void => {
    if (!gravest || GRAVITY.indexOf(problem.kind) > GRAVITY.indexOf(gravest.kind)) gravest = problem;
  };
  const translator = new Translator(directory, onAccess, report);
  const parser = new LineParser((call) => translator.take(call), report);
  let partial = '';
  const takeLines = (piece: Buffer): void => {
    let start = 0;
    // Each line becomes a string of its own, or else a path that is kept would hold the whole piece in memory.
    for (let end; (end = piece.indexOf(10, start)) >= 0; start = end + 1, partial = '')
      parser.take(partial + piece.toString('latin1', start, end));
    partial += piece.toString('latin1', start);
  };
  const hasEnded = (): boolean => parser.ended >= Math.max(translator.started, 1) && partial === '';

  const deadlineMs = performance.now() + lingerMs;
  for (let offset = 0, pauseMs = 1; ; pauseMs = Math.min(2 * pauseMs, 50)) {
    const isLast = performance.now() >= deadlineMs;
    const { size } = fs.fstatSync(descriptor);
    await readSpan({ file: '', descriptor, offset, size: size - offset }, takeLines);
    offset = size;
    if (hasEnded() || isLast) break;
    await sleep(pauseMs);
  }
  parser.finish();
  if (parser.ended < gone) report({ kind: 'crashed', reason: 'strace ended before it did' });
  if (!hasEnded())
    report({ kind: 'incomplete', reason: 'one of its processes outlived it, or its trace was cut short' });
  if (parser.lost > 0) report({ kind: 'incomplete', reason: 'a part of its trace is missing' });
  if (translator.sockets.reachedOthers())
    report({ kind: 'blind', reason: 'it talked to another process on this machine, such as a daemon' });
  return gravest;
}

/** Traces a shell that looks for a file. Gives what went wrong, if anything. */
async function probe(tracer: Tracer, env: Variables): Promise<string | undefined> {
  const trace = tracer.start('/', 'all');
  const [program, ...args] = trace.prefix;
  const name = `dagrun-${randomUUID()}`;
  const complaint =
    program && (await complaintOf(program, [...args, '/bin/sh', '-c', `[ ! -e ${name} ]`], env));
  if (complaint) {
    trace.discard();
    return complaint;
  }
  const paths = new Set<string>();
  const problem = await trace.read((access) => paths.add(access.path));
  if (program === undefined) return problem?.reason;
  return problem || !paths.has(`/${name}`) ? 'its trace of a test command is not as expected' : undefined;
}

/** The first line that the program prints as an error, or how it failed. */
function complaintOf(program: string, args: readonly string[], env: Variables): Promise<string | undefined> {
  return new Promise((resolve) => {
    const child = spawn(program, args, {
      cwd: '/',
      env,
      detached: true,
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    let printed = '';
    const finish = (failure?: string): void => {
      clearTimeout(timer);
      resolve(printed.trim().split('\n', 1)[0]?.slice(0, 200) || failure);
    };
    const timer = setTimeout(() => {
      if (child.pid !== undefined && (child.exitCode ?? child.signalCode) === null)
        process.kill(-child.pid, 'SIGKILL');
      child.stderr.destroy();
      finish(`it did not end within ${PROBE_MS / 1000} seconds`);
    }, PROBE_MS);
    child.once('error', ({ message }) => finish(message));
    child.once('close', (code, signal) =>
      finish(code === 0 ? undefined : `it ended with ${signal ?? `code ${code}`}`),
    );
    // One that could not start may have no streams.
    if (child.pid !== undefined)
      child.stderr.on('data', (text: Buffer) => (printed = (printed + text.toString()).slice(0, 4096)));
  });
}
