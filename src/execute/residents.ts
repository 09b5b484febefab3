// The pool of resident shells, and the rule for which commands they may start. A command that they cannot start
// exactly as a new process would be started is left to Node.
import fs from 'node:fs';
import path from 'node:path';
import type { Variables } from '../graph/model';
import type { Job, Started } from './launcher';
import { Resident, RESIDENT_SCRIPT } from './resident';
import { findProgram } from './shell';

/** Each costs two file descriptors more than a plain child, and with this many tasks at once they gain little. */
const MAX_RESIDENTS = 32;

/** Variables that change how bash itself starts or reads commands. */
const DISTURBING = /^(BASH|__dagrun$|SHELLOPTS$|POSIXLY_CORRECT$|TMOUT$|EXECIGNORE$)/;
/** Variables that a running bash cannot simply export, or that a process reads only as it is loaded. */
const SPECIAL =
  /^(LD_|LC_|MALLOC_|GLIBC_|COMP_|HIST|EPOCH|FUNC|PS\d$|OPT(IND|ERR|ARG)$|(E?UID|PPID|GROUPS|S?RANDOM|SECONDS|LINENO|DIRSTACK|PIPESTATUS|IFS|PWD|OLDPWD|SHLVL|_)$)/;

export class Residents {
  private readonly all: Resident[] = [];
  private idle: Resident[] = [];
  /** Undefined where there can be no residents. */
  private readonly bash?: string;

  constructor(
    private readonly scratch: string,
    private readonly base: Variables,
  ) {
    const possible = process.platform === 'linux' && !Object.keys(base).some((name) => DISTURBING.test(name));
    if (possible) this.bash = findProgram('bash', base);
  }

  get pids(): number[] {
    return this.all.flatMap(({ pid }) => pid ?? []);
  }

  /** Standard input, output and error are given as paths. Without its own, output goes with error. */
  start(job: Job, stdin: string, stdout: string | undefined, stderr: string): Started | undefined {
    const environment = this.bash === undefined ? undefined : changeEnvironment(this.base, job.env);
    const resident = environment === undefined ? undefined : this.take();
    if (!resident) return undefined;
    const steps = [
      `exec 2>${quote(stderr)} >${stdout === undefined ? '&2' : quote(stdout)} <${quote(stdin)}`,
      `cd -P ${quote(job.directory)}`,
      environment,
      this.launch(job),
    ];
    return resident.run(steps.join('&&'), () => this.idle.push(resident));
  }

  close(): void {
    for (const resident of this.all) resident.close();
  }

  private launch({ plain, program, argv: [name, ...args], env }: Job): string {
    // With `exit` after it, the program is the shell's child, as it would be under a new bash, and not its replacement.
    if (plain && program === this.bash) return `eval ${quote(`${plain.line};exit`)}`;
    plain?.writeScript();
    return `${restore(env, ['SHLVL'])}&&exec -a ${[name, program, ...args].map(quote).join(' ')}`;
  }

  private take(): Resident | undefined {
    this.idle = this.idle.filter(({ alive }) => alive);
    if (this.idle.length > 0 || this.all.length >= MAX_RESIDENTS || this.bash === undefined)
      return this.idle.pop();
    const resident = new Resident(this.bash, this.script(), this.base);
    this.all.push(resident);
    return resident;
  }

  private script(): string {
    const file = path.join(this.scratch, 'resident.sh');
    if (!fs.existsSync(file)) fs.writeFileSync(file, RESIDENT_SCRIPT);
    return file;
  }
}

/** As ASCII, so that a command's length is the same in every locale. */
function quote(text: string): string {
  if (/^[ -&(-~]*$/.test(text)) return `'${text}'`;
  const bytes = Buffer.from(text).toString('latin1');
  return `$'${bytes.replace(/[^ -&(-[\]-~]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, '0')}`)}'`;
}

function canExport(name: string): boolean {
  return /^[A-Za-z_]\w*$/.test(name) && !DISTURBING.test(name) && !SPECIAL.test(name);
}

/** Commands that turn a resident's environment into the task's, or undefined if only a new process can have it. */
function changeEnvironment(base: Variables, env: Variables): string | undefined {
  const changed = Object.keys(env).filter((name) => env[name] !== base[name]);
  const removed = Object.keys(base).filter((name) => !(name in env));
  if (!changed.every(canExport) || !removed.every(canExport)) return undefined;
  // `cd` has set OLDPWD, and a resident's own variable must not show.
  return restore(env, [...changed, ...removed, 'OLDPWD', '__dagrun']);
}

/** A command that makes these variables as they are in `env`. */
function restore(env: Variables, names: readonly string[]): string {
  const assignments = names.flatMap((name) => (name in env ? `${name}=${quote(env[name] ?? '')}` : []));
  const unset = `unset -v ${names.filter((name) => !(name in env)).join(' ')}`;
  return assignments.length > 0 ? `${unset}&&export ${assignments.join(' ')}` : unset;
}
