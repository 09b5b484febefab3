// Reports to render, built without the engine.
import { execFileSync } from 'node:child_process';
import * as fc from 'fast-check';

export const NO_TEXTS = { failures: new Map(), summaries: new Map() };

/** From pairs of an id and its output. */
export const failuresOf = (outputs) =>
  new Map([...outputs].map(([id, excerpt]) => [id, { excerpt, links: [] }]));

export function task(id, fields = {}) {
  const ran = { status: 'success', reason: '', startMs: 0, durationMs: 1000, exitCode: 0, attempts: 1 };
  return { id, name: id, level: 1, needs: [], ...ran, ...fields };
}

export const FAILED = { status: 'failure', reason: 'exit code 1', exitCode: 1 };
export const NOT_STARTED = { status: 'skipped', startMs: null, durationMs: 0, exitCode: null, attempts: 0 };

export function report(tasks, fields = {}) {
  return {
    version: 1,
    title: 'ci',
    result: tasks.some(({ status, tolerated }) => status === 'failure' && !tolerated) ? 'failure' : 'success',
    startedAt: '2027-01-02T03:04:05.000Z',
    durationMs: tasks.reduce((end, { startMs, durationMs }) => Math.max(end, startMs + durationMs), 0),
    slots: 4,
    cores: 4,
    criticalPath: [],
    notices: [],
    tasks,
    ...fields,
  };
}

/** Gives levels and times to tasks that come after their needs: each takes the slot that is free first. */
export function scheduled(tasks, slots = 4) {
  const done = new Map();
  const free = Array(slots).fill(0);
  for (const given of tasks) {
    const needs = given.needs.map((id) => done.get(id));
    const level = needs.reduce((deepest, need) => Math.max(deepest, need.level), 0) + 1;
    const cause = needs.find((need) => need.blockedBy ?? (need.status === 'failure' && !need.tolerated));
    if (cause) {
      const blockedBy = cause.blockedBy ?? cause.id;
      done.set(given.id, { ...given, ...NOT_STARTED, level, blockedBy, reason: `${blockedBy} failed` });
      continue;
    }
    const readyMs = needs.reduce(
      (end, need) => Math.max(end, need.startMs + (need.readyAfterMs ?? need.durationMs)),
      0,
    );
    const slot = free.indexOf(Math.min(...free));
    const startMs = Math.max(readyMs, free[slot]);
    free[slot] = startMs + (given.readyAfterMs ?? given.durationMs);
    done.set(given.id, { ...given, level, startMs, queuedMs: startMs - readyMs });
  }
  return [...done.values()].sort((a, b) => a.level - b.level);
}

/** Pieces of text that mean something in Markdown, HTML or Mermaid, or to GitHub. */
export const HOSTILE = [
  ...'|`"\'#;:$\\*_~[](){}<>&%!=,.-+/@^ \n\r\t',
  ...[
    '```',
    '~~~',
    '\\|',
    '<script>',
    '</details>',
    '<!--',
    '-->',
    '<b>',
    '&amp;',
    '#35;',
    '%%',
    '%%{init: {}}%%',
  ],
  ...[
    '$$x$$',
    '@octocat',
    ':smile:',
    '#12',
    'GH-12',
    'a/b#1',
    'https://example.com',
    'www.example.com',
    'a@b.co',
  ],
  ...['[a](b)', '![a](b)', '[^1]', '**b**', '1. ', '- ', '# ', '---', 'deadbeef1', '\u001b[31m', '\u2028'],
  ...[
    'end',
    'subgraph',
    'direction TB',
    'style a',
    'classDef',
    'click',
    'title ',
    'section ',
    'accTitle: ',
    'crit',
  ],
  ...['after a', '2024-01-01', 'fa:fa-car', ':::', 'ﬂ°°', '¶ß', '构建', '😀', 'é', 'a', '7'],
];

export const hostileText = fc
  .array(fc.constantFrom(...HOSTILE), { minLength: 1, maxLength: 6 })
  .map((pieces) => pieces.join(''));

/** Markdown as HTML, by GitHub's own parser. */
export function gfm(markdown) {
  const extensions = ['table', 'strikethrough', 'autolink', 'tagfilter', 'footnotes'].flatMap((e) => [
    '-e',
    e,
  ]);
  return execFileSync('cmark-gfm', ['--unsafe', ...extensions], {
    input: markdown,
    maxBuffer: 1e8,
  }).toString();
}

export function diagrams(markdown) {
  return [...markdown.matchAll(/^```mermaid\n([^]*?)\n```$/gm)].map((match) => match[1]);
}
