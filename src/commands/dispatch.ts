// What both front ends do once they have read their settings.
import { CANCELLED_EXIT_CODE, watchSignals } from '../system/cancellation';
import { variableName } from '../system/windows';
import type { Variables } from '../system/variables';
import { Log } from '../log/log';
import { messageOf, ConfigError } from '../system/errors';
import type { Result } from '../report/model';
import { blocks, fenced } from '../report/markdown';
import { plan } from './plan';
import { report } from './report';
import { run } from './run';
import { type FrontEnd, REFUSED_EXIT_CODE, type Session } from './session';

const COMMANDS = { run, plan, report };
const EXIT_CODES: Readonly<Record<Result, number>> = {
  success: 0,
  failure: 1,
  cancelled: CANCELLED_EXIT_CODE,
};

/** The library that measures a line's width takes over 20 ms to load, so only a refused run loads it. */
async function printRefusal(log: Log, { problems }: ConfigError): Promise<string> {
  return (await import('../log/problems')).printProblems(log, problems);
}

/** Runs the whole program, and exits once its output has been read. */
export function main(program: (log: Log, env: Variables) => Promise<number>): void {
  const env = { ...process.env } as Variables;
  const log = new Log(process.stdout, env);
  void Promise.resolve()
    .then(() => program(log, env))
    .catch(async (error: unknown) => {
      if (error instanceof ConfigError) {
        await printRefusal(log, error);
        return REFUSED_EXIT_CODE;
      }
      const unforeseen = error instanceof Error && !('syscall' in error);
      log.annotate('error', unforeseen ? (error.stack ?? error.message) : messageOf(error));
      return EXIT_CODES.failure;
    })
    .then(async (code) => {
      await log.sink.flushed();
      // Not left to the event loop: a process that we could not stop may hold a pipe open.
      process.exit(code);
    });
}

export async function dispatch(frontEnd: FrontEnd, log: Log): Promise<number> {
  const { settings, env } = frontEnd;
  for (const name of settings.secrets) log.masks.add(env[variableName(env, name)] ?? '');
  const session: Session = { ...frontEnd, log, ...watchSignals() };
  session.abandon.addEventListener('abort', () => frontEnd.remote?.close());
  try {
    return EXIT_CODES[await COMMANDS[settings.mode](session)];
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const text = await printRefusal(log, error);
    frontEnd.publish({ result: 'failure', summary: () => blocks('## ❌ Nothing ran', fenced('text', text)) });
    return REFUSED_EXIT_CODE;
  } finally {
    frontEnd.remote?.close();
  }
}
