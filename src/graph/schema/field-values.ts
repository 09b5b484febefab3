// The values that a task's keys take.
import type { CacheOptions, Chunk, Retry, Service } from '../model';
import { isBlank, isNothing, type Text } from '../parse/tree';
import {
  boolean,
  checked,
  choice,
  described,
  dictionary,
  list,
  located,
  mapped,
  number,
  optionalText,
  record,
  guarded,
  mismatch,
  SCALAR,
  scalar,
  script,
  shortOrLong,
  text,
  wholeNumber,
  type Reader,
} from './readers';
import { shellProblem, SHELLS } from './shell';
import { DURATION, LONGEST_MS, parseDuration, parseRate, parseSize, RATE, SIZE } from './units';
import { quoted, variableAdvice } from '../wording';

export const duration = scalar(
  'a duration such as 500ms, 30s or 1m30s (24 days at most)',
  { anyOf: [{ type: 'string', pattern: DURATION.source }, { const: 0 }] },
  ({ text }) => parseDuration(text),
);
export const positiveDuration = checked(duration, (ms, key) =>
  ms > 0 ? undefined : `"${key}" must be longer than zero.`,
);
export const minutes = mapped(
  number('a number of minutes above zero (24 days at most)', {
    type: 'number',
    minimum: 0.001,
    maximum: LONGEST_MS / 60_000,
  }),
  (count) => Math.round(count * 60_000),
);

/** A list of words. A word cannot hold commas or spaces, so `a, b` must be a list that lacks its brackets. */
export function words(expected: string): Reader<Text[]> {
  return list(
    checked(located(expected), ({ text }, key) => {
      const parts = text.split(/[\s,]+/).filter(Boolean);
      if (parts[0] === text) return undefined;
      const items = parts.map((part) => (/^[*!@]/.test(part) ? `'${part}'` : part));
      return `Write "${key}" as a list: [${items.join(', ')}].`;
    }),
  );
}
export const ids = words('a task id or a list of them');
const glob = located('a file glob or a list of them');
const globs = list(glob);

export const forEach = checked(globs, (all) =>
  all.some(({ text }) => !/^!(?!\()/.test(text))
    ? undefined
    : '"for-each" needs a glob, such as tests/*.js or services/*/.',
);

const PRIORITIES = new Map([
  ['high', 1],
  ['medium', 0],
  ['low', -1],
]);
export const priority = scalar(
  'high, medium, low or a whole number',
  {
    anyOf: [
      { enum: [...PRIORITIES.keys()] },
      { type: ['integer', 'string'], pattern: String.raw`^[-+]?\d+$` },
    ],
  },
  ({ text }) => (/^[-+]?\d{1,15}$/.test(text) ? Number(text) : PRIORITIES.get(text.toLowerCase())),
);

export const condition: Reader<Text> = {
  schema: SCALAR,
  read(value, key, source) {
    if (value.kind !== 'text' || isBlank(value)) {
      source.report(value, mismatch(value, key, 'an expression such as always()'));
      return undefined;
    }
    // As in a workflow, one `${{ }}` around the whole condition is allowed.
    const inner = /^\s*\$\{\{((?:(?!\$\{\{)[^])*)\}\}\s*$/.exec(value.text)?.[1];
    return { ...value, text: (inner ?? value.text).trim() };
  },
};

const variable = guarded(optionalText('a text or { from: expression }'), (value, name) =>
  value.kind === 'text' ? variableAdvice(name, value.text) : undefined,
);

export const env = dictionary(
  'a mapping such as { NAME: value }',
  shortOrLong(
    variable,
    checked(
      record('a mapping', {
        from: described('An expression that gives the value.', located('an expression')),
      }),
      ({ from, hasErrors }) =>
        from || hasErrors ? undefined : 'Write { from: expression }, or put the value in quotes.',
    ),
  ),
  (name) =>
    /^[^=\0]+$/.test(name) ? undefined : `${quoted(name)} cannot name a variable. Write NAME: value.`,
);

export const retry = mapped(
  shortOrLong(
    mapped(wholeNumber(0), (count) => ({ count, delay: 0, backoff: 1 })),
    checked(
      record('a mapping', {
        count: described('Attempts after the first.', wholeNumber(0)),
        delay: described('The wait before the second attempt.', duration),
        backoff: described(
          'What the wait is multiplied by after each attempt.',
          number('a number, 1 or more', { type: 'number', minimum: 1 }),
        ),
      }),
      ({ count, delay, backoff, hasErrors }) => {
        if (hasErrors) return undefined;
        if (count === undefined) return '"retry" needs a "count" of extra attempts.';
        return backoff && backoff > 1 && !delay
          ? '"backoff" multiplies a "delay", and there is none.'
          : undefined;
      },
    ),
  ),
  ({ count = 0, delay = 0, backoff = 1 }): Retry => ({ count, delayMs: delay, backoff }),
);

const url = scalar('an http:// or https:// address', { type: 'string', pattern: '^https?://' }, ({ text }) =>
  /^https?:\/\//.test(text) && URL.canParse(text) ? text : undefined,
);
const port = number('a port, 1 to 65535', { type: 'integer', minimum: 1, maximum: 65_535 });
const readyKeys = record('a mapping such as { port: 5432 }', {
  port: described('Ready once this local port accepts a connection.', port),
  url: described('Ready once this address answers.', url),
  log: described('Ready once the service prints this text.', text('a text')),
  run: described('Ready once this script passes.', script),
  timeout: described('How long to wait. The default is 2m.', positiveDuration),
});
export const ready = mapped(
  checked(readyKeys, ({ port, url, log, run, hasErrors }) =>
    hasErrors || [port, url, log, run].filter(Boolean).length === 1
      ? undefined
      : '"ready" takes exactly one of port, url, log and run.',
  ),
  ({ port, url, log, run, timeout: timeoutMs }): Partial<Service> => {
    if (port) return { probe: { kind: 'port', port }, timeoutMs };
    if (url) return { probe: { kind: 'url', url }, timeoutMs };
    if (log) return { probe: { kind: 'log', text: log }, timeoutMs };
    return run ? { probe: { kind: 'run', script: run }, timeoutMs } : {};
  },
);

export const chunk = shortOrLong(
  mapped(wholeNumber(1), (lines): Chunk => ({ lines, overlap: 0 })),
  mapped(
    checked(
      record('a mapping', {
        lines: described('A batch ends after this many lines.', wholeNumber(1)),
        time: described('A batch ends after this long.', positiveDuration),
        overlap: described("How many of a batch's last lines the next one repeats.", wholeNumber(0)),
      }),
      ({ lines, time, overlap = 0, hasErrors }) => {
        if (!lines && !time && !hasErrors) return '"chunk" needs "lines", "time" or both.';
        return lines && overlap >= lines
          ? '"overlap" must be less than "lines", or no batch would hold a new line.'
          : undefined;
      },
    ),
    ({ lines, time, overlap = 0 }): Chunk => ({ lines, timeMs: time, overlap }),
  ),
);

export const cache = shortOrLong(
  mapped(boolean, (on): CacheOptions | false => on && { upstream: 'sources', ignoreEnv: [], values: false }),
  mapped(
    record('a mapping', {
      upstream: described(
        'With "outputs", the sources of dependencies that build something leave the key.',
        choice('sources', 'outputs'),
      ),
      'ignore-env': described(
        'Variables that the task sees but that stay out of its key.',
        words('the name of a variable or a list of them'),
      ),
      values: described(
        'Allows what the task writes to GITHUB_OUTPUT and GITHUB_ENV into the remote cache.',
        boolean,
      ),
    }),
    ({ upstream = 'sources', 'ignore-env': names = [], values = false }): CacheOptions => ({
      upstream,
      ignoreEnv: names.map(({ text }) => text),
      values,
    }),
  ),
);

export const shell = checked(
  {
    ...text('the name of a shell'),
    schema: { anyOf: [{ enum: SHELLS }, { type: 'string', pattern: String.raw`\{0\}` }] },
  },
  shellProblem,
);

/** A list whose items are all commented out must not mean "reads no file", or every run would be a cache hit. */
export const inputs = {
  ...guarded(globs, (value) =>
    isNothing(value)
      ? '"inputs" is empty. Remove it for the default, or write [] if the task reads no file.'
      : undefined,
  ),
  schema: { anyOf: [glob.schema, { type: 'array', items: glob.schema }] },
};

export const outputs = guarded(globs, ({ kind }) =>
  kind === 'mapping'
    ? '"outputs" lists the files that a task writes. Values need no declaring: write them to "$GITHUB_OUTPUT".'
    : undefined,
);

export const size = scalar(
  'a size such as 512MB or 3GB',
  { type: 'string', pattern: SIZE.source },
  ({ text }) => parseSize(text),
);

export const rate = scalar(
  'a rate such as 5/s, 100/m or 1/10s',
  { type: 'string', pattern: RATE.source },
  ({ text }) => parseRate(text),
);
