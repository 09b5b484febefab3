// What the user asked for. Inputs and flags have the same names and forms, so both are checked here.
import path from 'node:path';
import { shellProblem } from '../graph/schema/shell';
import type { LogMode } from '../log/printer';
import { ConfigError } from '../system/errors';
import type { Concurrency } from '../schedule/policy';
import { MACHINE } from '../system/machine';
import type { Variables } from '../system/variables';

export const MODES = ['run', 'plan', 'report'] as const;
/** GitHub's limit on the jobs of a matrix. */
const MAX_SHARDS = 256;

export interface Settings {
  readonly mode: (typeof MODES)[number];
  /** Absolute. */
  readonly root: string;
  readonly tasks?: string;
  readonly file?: string;
  readonly targets: string;
  /** What followed `--` on the command line. */
  readonly args?: readonly string[];
  readonly skip: string;
  readonly secrets: readonly string[];
  readonly concurrency: Concurrency;
  readonly failFast: boolean;
  readonly shell?: string;
  readonly logs: LogMode;
  readonly title: string;
  readonly affected: boolean | string;
  readonly cache: 'true' | 'read-only' | 'false';
  readonly observe: 'auto' | 'all' | 'false';
  /** Variables that no cache key holds. `*` stands for any text. */
  readonly ignoreEnv: readonly string[];
  readonly shards: number;
  readonly reports: readonly string[];
  readonly plan?: string;
  /** From the Action: the job's matrix context, as JSON. */
  readonly matrix?: string;
}

/** Whether the cache and the history may only be read. */
export function storesNothing({ cache, mode }: Settings): boolean {
  return cache === 'read-only' || mode === 'plan';
}

/** Reads named texts, and collects every mistake in them. */
export class Options {
  private readonly mistakes: string[] = [];

  /** @param describe how the user knows an option: as an input, or as a flag */
  constructor(
    readonly raw: (name: string) => string | undefined,
    private readonly describe: (name: string) => string,
  ) {}

  text(name: string): string | undefined {
    const text = this.raw(name)?.trim();
    return text === '' ? undefined : text;
  }

  /** The first choice is the default. */
  choice<T extends string>(name: string, choices: readonly [T, ...T[]]): T {
    const text = this.text(name)?.toLowerCase() ?? choices[0];
    const choice = choices.find((known) => known === text);
    if (choice === undefined)
      this.expect(name, `${choices.slice(0, -1).join(', ')} or ${choices.at(-1) ?? ''}`);
    return choice ?? choices[0];
  }

  flag(name: string, otherwise: boolean): boolean {
    return this.choice(name, [String(otherwise), String(!otherwise)]) === 'true';
  }

  expect(name: string, form: string): void {
    this.reject(name, `must be ${form}, not "${this.text(name) ?? ''}"`);
  }

  reject(name: string, why: string): void {
    this.mistakes.push(`${this.describe(name)} ${why}`);
  }

  refuseIfFlawed(): void {
    if (this.mistakes.length > 0) throw new ConfigError(this.mistakes.map((message) => ({ message })));
  }
}

/** @param home where `working-directory` starts */
export function readSettings(options: Options, home: string, env: Variables): Settings {
  const affected = options.text('affected') ?? 'false';
  const settings: Settings = {
    mode: options.choice('mode', MODES),
    root: path.resolve(home, options.text('working-directory') ?? '.'),
    // Not trimmed: the first line's indentation matters.
    tasks: options.text('tasks') && options.raw('tasks'),
    file: options.text('file'),
    targets: options.text('targets') ?? '',
    skip: options.text('skip') ?? '',
    secrets: options.text('secrets')?.match(/[^\s,]+/g) ?? [],
    concurrency: readConcurrency(options),
    failFast: options.flag('fail-fast', false),
    shell: options.text('shell'),
    logs: options.choice('logs', ['grouped', 'live', 'failures']),
    title: options.text('title') ?? env.GITHUB_JOB ?? 'dagrun',
    affected: /^(true|false)$/i.test(affected) ? affected.toLowerCase() === 'true' : affected,
    cache: options.choice('cache', ['true', 'read-only', 'false']),
    observe: options.choice('observe', ['auto', 'all', 'false']),
    ignoreEnv: options.text('ignore-env')?.match(/[^\s,]+/g) ?? [],
    shards: Number(options.text('shards') ?? 1),
    reports: options.text('reports')?.split(/\s*\n\s*/) ?? [],
    plan: options.text('plan'),
    matrix: options.text('matrix-context'),
  };
  check(settings, options);
  options.refuseIfFlawed();
  return settings;
}

function readConcurrency(options: Options): Concurrency {
  const text = options.text('concurrency')?.toLowerCase() ?? 'auto';
  if (text === 'auto') return text;
  const [, count = '0', percent] = /^(\d+) ?(%)?$/.exec(text) ?? [];
  if (Number(count) === 0)
    options.expect('concurrency', 'a number from 1, a share of the cores such as 50%, or auto');
  return percent ? Math.max(1, Math.floor((MACHINE.cores * Number(count)) / 100)) : Number(count);
}

function check(
  { mode, tasks, file, secrets, shell, shards, reports, plan }: Settings,
  options: Options,
): void {
  if (tasks !== undefined && file !== undefined)
    options.reject('file', 'and tasks each give a graph: keep one of them');
  // The mistake is not quoted, since it is most likely a secret's value.
  if (secrets.some((name) => !/^[A-Za-z_][\w.-]*$/.test(name))) {
    options.reject('secrets', 'takes the names of environment variables, not their values');
  }
  const problem = shell === undefined ? undefined : shellProblem(shell);
  if (problem !== undefined) options.reject('shell', `cannot be used: ${problem}`);
  if (!Number.isInteger(shards) || shards < 1 || shards > MAX_SHARDS) {
    options.expect('shards', `a number from 1 to ${MAX_SHARDS}`);
  } else if (shards > 1 && mode !== 'plan') options.reject('shards', 'works only with the mode plan');
  if (mode !== 'report' && reports.length > 0) options.reject('reports', 'works only with the mode report');
  if (mode !== 'report' && plan !== undefined) options.reject('plan', 'works only with the mode report');
}
