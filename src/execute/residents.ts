// The pool of resident shells, and the words that make one start a job. A job that they cannot start exactly as a
// new process would be started is left to Node.
import fs from 'node:fs';
import type { Variables } from '../system/variables';
import { findProgram } from '../system/programs';
import type { Job, Started } from './launcher';
import { HAS_PID_COUNTER } from './newcomers';
import { BASH_OWN, type Plain, plainCommand, programNamed } from './plain';
import { Resident } from './resident';

/** Each costs two file descriptors more than a plain child, and with this many tasks at once they gain little. */
const MAX_RESIDENTS = 32;
/** A script may signal its whole group and still pass, so the resident has to outlast these. */
const SIGNALS = 'HUP TERM USR1 USR2';
/** So may a plain command with these, since bash leaves them to the program that it waits for. */
const KEYBOARD_SIGNALS = 'INT QUIT';
/** Not the run's PATH, where a project's own tool may bear the name. */
const SYSTEM = { PATH: '/usr/bin:/bin' };

export class Residents {
  private readonly all = new Set<Resident>();
  private readonly idle: Resident[] = [];
  /** Undefined where there can be no residents. */
  private readonly dash?: string;
  private readonly dashes = new Map<string, boolean>();
  private readonly baseNames: readonly string[];
  private readonly disturbsBash: boolean;

  constructor(private readonly base: Variables) {
    this.baseNames = Object.keys(base);
    this.disturbsBash = this.baseNames.some((name) => BASH_OWN.test(name));
    const dash = HAS_PID_COUNTER && this.baseNames.every(canExport) && findProgram('dash', SYSTEM);
    if (dash) this.dash = fs.realpathSync.native(dash);
  }

  get hasIdle(): boolean {
    return this.idle.length > 0;
  }

  /** Standard input, output and error are given as paths. Without its own, output goes with error. */
  start(job: Job, stdin: string, stdout: string | undefined, stderr: string): Started | undefined {
    const { env } = job;
    const changed = Object.keys(env).filter((name) => env[name] !== this.base[name]);
    const resident = changed.every(canExport) ? this.take() : undefined;
    if (!resident) return undefined;

    // The resident must not remember where it found a program, and `cd` sets OLDPWD.
    const enter = `hash -r;cd -P ${quote(job.directory)}&&${restore(this.base, ['OLDPWD'])}`;
    const files = `2>${quote(stderr)} >${stdout === undefined ? '&2' : quote(stdout)} <${quote(stdin)}`;
    const removed = this.baseNames.filter((name) => !(name in env));
    const plain = removed.length === 0 ? this.plain(job, changed) : undefined;
    let commands: string;
    if (plain) {
      const variables = assignments(env, changed) + assignments(plain.added, Object.keys(plain.added));
      commands = `{ ${enter}&&${variables} ${plain.line};} ${files};echo $?;cd /`;
    } else {
      job.writeScript?.();
      // In a subshell, or dash would add a word of its own to the log of a script that a signal ends.
      const launch = `${restore(env, [...changed, ...removed])}&&exec ${words(job)}`;
      commands = `trap : ${SIGNALS};(${enter}&&${launch}) ${files};echo $?;trap - ${SIGNALS}`;
    }
    return {
      group: resident.pid,
      exit: resident.run(commands),
      host: { dismiss: () => this.dismiss(resident), reclaim: () => this.reclaim(resident) },
    };
  }

  /** Runs one of the system's own programs, if a resident can. Its outcome is for the caller to check. */
  async errand(argv: readonly string[]): Promise<void> {
    const resident = this.take();
    if (!resident) return;
    await resident.run(`command -p ${argv.map(quote).join(' ')} </dev/null >&2;echo $?`);
    this.reclaim(resident);
  }

  close(): void {
    for (const resident of this.all) this.dismiss(resident);
  }

  private plain(job: Job, changed: readonly string[]): Plain | undefined {
    const { bashScript, argv, env, directory } = job;
    if (bashScript !== undefined) {
      const disturbed = this.disturbsBash || changed.some((name) => name === 'PWD' || BASH_OWN.test(name));
      return disturbed ? undefined : plainCommand(bashScript, 'bash', env, directory);
    }
    const [, flag, script] = argv;
    const forDash = argv.length === 3 && flag === '-c' && this.isDash(job.program);
    return forDash ? plainCommand(script ?? '', 'dash', env, directory) : undefined;
  }

  private isDash(program: string): boolean {
    const answer = this.dashes.get(program) ?? fs.realpathSync.native(program) === this.dash;
    this.dashes.set(program, answer);
    return answer;
  }

  private take(): Resident | undefined {
    for (let idle = this.idle.pop(); idle; idle = this.idle.pop()) {
      if (idle.alive) return idle;
      this.dismiss(idle);
    }
    if (this.dash === undefined || this.all.size >= MAX_RESIDENTS) return undefined;
    const resident = new Resident(this.dash);
    if (resident.pid === undefined) return undefined;
    resident.tell(`trap : ${KEYBOARD_SIGNALS};${restore(this.base, [...this.baseNames, 'PATH'])}`);
    this.all.add(resident);
    return resident;
  }

  private reclaim(resident: Resident): boolean {
    const alone = resident.isAlone();
    if (alone) this.idle.push(resident);
    else this.dismiss(resident);
    return alone;
  }

  private dismiss(resident: Resident): void {
    resident.dismiss();
    this.all.delete(resident);
  }
}

/** dash drops a variable with any other name, and has its own use for these. */
function canExport(name: string): boolean {
  return /^(?!(IFS|OPTIND|PPID|LINENO)$)[A-Za-z_]\w*$/.test(name);
}

function quote(text: string): string {
  return `'${text.includes("'") ? text.replaceAll("'", `'\\''`) : text}'`;
}

/** By its name where that finds it, since a script may show the name that its shell was started by. */
function words({ argv: [name, ...args], program, env, directory }: Job): string {
  return [programNamed(name, env, directory) === program ? name : program, ...args].map(quote).join(' ');
}

function assignments(env: Variables, names: readonly string[]): string {
  return names.map((name) => ` ${name}=${quote(env[name] ?? '')}`).join('');
}

/** A command that makes these variables as they are in `env`. */
function restore(env: Variables, names: readonly string[]): string {
  const present = names.filter((name) => name in env);
  const unset = `unset -v ${names.filter((name) => !(name in env)).join(' ')}`;
  return present.length > 0 ? `${unset}&&export${assignments(env, present)}` : unset;
}
