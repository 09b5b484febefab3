import { ConfigError } from '../system/errors';
import type { Leg, Race, Origin, Report, TaskReport, UnusedNeed } from './model';

/** Gives the path to the first thing that is wrong (empty for the value itself), or nothing. */
type Check = (value: unknown) => string | undefined;

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const passing =
  (test: (value: unknown) => boolean): Check =>
  (value) =>
    test(value) ? undefined : '';
const oneOf = (...allowed: unknown[]): Check => passing((value) => allowed.includes(value));
const or =
  (absent: null | undefined, check: Check): Check =>
  (value) =>
    value === absent ? undefined : check(value);
const optional = (check: Check): Check => or(undefined, check);

const text = passing((value) => typeof value === 'string');
const integer = passing(Number.isSafeInteger);
// The bound keeps any sum of two times within what a Date can hold.
const amount = passing((value) => typeof value === 'number' && value >= 0 && value < 1e15);
const flag = oneOf(true, false);

function listOf(check: Check): Check {
  return (value) => {
    if (!Array.isArray(value)) return '';
    for (const [index, item] of value.entries()) {
      const path = check(item);
      if (path !== undefined) return `[${index}]${path}`;
    }
    return undefined;
  };
}

/** Other fields are let through: a later release may add some without a new version. */
function shaped<T>(checks: Record<keyof T, Check>): Check {
  const fields = Object.entries<Check>(checks);
  return (value) => {
    if (!isRecord(value)) return '';
    for (const [name, check] of fields) {
      const path = check(value[name]);
      if (path !== undefined) return `.${name}${path}`;
    }
    return undefined;
  };
}

const task = shaped<TaskReport>({
  id: text,
  name: text,
  level: integer,
  needs: listOf(text),
  status: oneOf('success', 'cached', 'failure', 'skipped', 'cancelled'),
  reason: text,
  // A later release may add types of cause.
  cause: optional(shaped({ type: text })),
  startMs: or(null, amount),
  durationMs: amount,
  exitCode: or(null, integer),
  attempts: integer,
  family: optional(text),
  stdin: optional(listOf(text)),
  queuedMs: optional(amount),
  readyAfterMs: optional(amount),
  tolerated: optional(flag),
  flaky: optional(flag),
  excused: optional(oneOf('skip', 'on-demand')),
  wokenBy: optional(text),
  wokenFor: optional(text),
  blockedBy: optional(text),
  cpuMs: optional(amount),
  cpuWaitMs: optional(amount),
  peakMemoryBytes: optional(amount),
  cache: optional(shaped({ savedMs: optional(amount), miss: optional(text) })),
  stream: optional(
    shaped({ linesIn: optional(amount), linesOut: optional(amount), batches: optional(amount) }),
  ),
  leg: optional(integer),
});

const race = shaped<Race>({
  kind: oneOf('read-write', 'write-write'),
  writer: text,
  other: text,
  file: text,
  advice: text,
});

const run = {
  version: oneOf(1),
  title: text,
  result: oneOf('success', 'failure', 'cancelled'),
  startedAt: text,
  durationMs: amount,
  slots: amount,
  cores: amount,
  criticalPath: listOf(text),
  notices: listOf(text),
  tasks: listOf(task),
  origin: optional(
    shaped<Origin>({
      runId: optional(text),
      attempt: optional(integer),
      job: optional(text),
      commit: optional(text),
      targets: optional(text),
    }),
  ),
  races: optional(listOf(race)),
  unusedNeeds: optional(listOf(shaped<UnusedNeed>({ task: text, need: text, savesMs: amount }))),
};

const report = shaped<Report>({
  ...run,
  legs: optional(listOf(shaped<Leg>({ ...run, shard: optional(integer) }))),
  missingShards: optional(listOf(integer)),
});

export function readReport(json: string, file: string): Report {
  const refuse = (why: string): ConfigError => new ConfigError(`${file} is not a dagrun report: ${why}`);
  let value: unknown;
  try {
    // Trimming takes off a byte-order mark too.
    value = JSON.parse(json.trim());
  } catch {
    // The parser's own message quotes the file, which could be any file.
    throw refuse(json.trim() === '' ? 'it is empty' : 'it is not valid JSON, or was cut short');
  }
  if (!isRecord(value) || typeof value.version !== 'number') throw refuse('it has no version number');
  if (value.version > 1) {
    throw new ConfigError(
      `${file} is a report of version ${value.version}, and this dagrun reads version 1: use the release that wrote it, or a later one`,
    );
  }
  const path = report(value);
  if (path !== undefined) throw refuse(`${path.slice(1)} is missing or not valid`);
  const { legs, ...rest } = value as unknown as Report;
  return { ...withCauses(rest), ...(legs && { legs: legs.map(withCauses) }) };
}

/** Reports of 0.2 have a `reason` but no `cause`. These two causes change how a task is shown. */
function withCauses<T extends Leg>(run: T): T {
  const tasks = run.tasks.map((task): TaskReport => {
    const canceller = /^cancelled by (.*)/.exec(task.reason)?.[1];
    if (canceller !== undefined) return { cause: { type: 'cancelled-by', task: canceller }, ...task };
    const timedOut = task.reason.startsWith('timed out');
    return timedOut ? { cause: { type: 'timeout', message: task.reason }, ...task } : task;
  });
  return { ...run, tasks };
}
