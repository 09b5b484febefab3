// What tasks wrote to GITHUB_STEP_SUMMARY. It is their Markdown, so it passes unchanged.
import { plural } from '../../system/format';
import { byId, groupBy, maxBy } from '../../system/lists';
import { blocks, type ByteBudget, taskLabel } from '../markdown';
import type { TaskReport, TaskTexts } from '../model';

const FENCE = /^( {0,3}(?:[-*+] |\d\. )?)(`{3,}(?=[^`\r\n]*$)|~{3,})(.*)/gm;
const TAG = /<(\/?)([a-z][a-z\d]*)(?=[\s>]|$)/gi;
/** A closing tag of these would itself show: as a gap, or as text where GitHub disarms the tag. */
const NEVER_CLOSED = /^(p|br|title|textarea|style|xmp|iframe|noembed|noframes|script|plaintext)$/;
const SMALLEST_SHARE = 10_000;
const CUT = '_The rest did not fit in the job summary._';

export function taskSummaries(
  tasks: readonly TaskReport[],
  summaries: TaskTexts['summaries'],
  budget: ByteBudget,
): string {
  const tasksById = byId(tasks);
  const written = [...summaries]
    .filter(([, text]) => text.trim() !== '')
    .map(([id, text]) => ({
      heading: `### From ${taskLabel(tasksById.get(id) ?? { id, name: id })}`,
      bytes: Buffer.from(text.trimEnd()),
      shown: '',
    }));

  // Smallest first, each with an even share of what is left: only the largest are cut.
  written
    .toSorted((a, b) => a.bytes.length - b.bytes.length)
    .forEach((summary, done) => {
      const share = Math.max(SMALLEST_SHARE, Math.floor(budget.bytes / (written.length - done)));
      summary.shown = budget.take(cutToFit(summary.heading, summary.bytes, Math.min(share, budget.bytes)));
    });
  const left = written.filter(({ shown }) => shown === '').length;
  return blocks(
    written.flatMap(({ shown }) => shown || []).join('\n\n'),
    left > 0 && `_What ${plural(left, 'task')} wrote did not fit in the job summary._`,
  );
}

function cutToFit(heading: string, bytes: Buffer, most: number): string {
  for (let kept = bytes; kept.length > 0;) {
    const text = blocks(heading, closeOpenMarkup(kept.toString()), kept !== bytes && CUT);
    const size = Buffer.byteLength(text) + 2;
    if (size <= most) return text;
    const end = Math.floor((kept.length * most * 0.98) / size);
    kept = kept.subarray(0, Math.max(0, kept.lastIndexOf('\n', end)));
  }
  return '';
}

/** Ends whatever the text left open, so that it cannot swallow what follows. */
function closeOpenMarkup(text: string): string {
  const fences = [...text.matchAll(FENCE)].map(([, indent = '', marks = '', info = '']) => ({
    indent,
    marks,
    info,
  }));
  if (fences.length === 0 && !text.includes('<')) return text;
  let open: (typeof fences)[number] | undefined;
  for (const fence of fences) {
    if (!open) open = fence;
    else if (fence.marks.startsWith(open.marks) && fence.info.trim() === '') open = undefined;
  }
  const ending = open ? `\n${' '.repeat(open.indent.length)}${open.marks}` : '';
  // Only a full parser knows what is really open. These lines are one comment if nothing is, and otherwise
  // one of them ends the fence, the raw HTML block or the attribute.
  const closers = [...groupBy(fences, ({ marks }) => marks[0]).values()].map(
    (alike) => `<!--\n${maxBy(alike, ({ marks }) => marks.length)?.marks ?? ''}\n`,
  );
  return `${text}${ending}\n\n${closers.join('')}<!-- "'><!-- </pre> ?> ]]> -->${closingTags(text)}`;
}

function closingTags(html: string): string {
  const open = new Map<string, number>();
  for (const [, slash, name = ''] of html.matchAll(TAG)) {
    const tag = name.toLowerCase();
    if (!NEVER_CLOSED.test(tag)) open.set(tag, Math.max(0, (open.get(tag) ?? 0) + (slash ? -1 : 1)));
  }
  // Tables go first, since nothing around one can be closed from inside it. What was open may also have
  // swallowed the end of a Markdown quote or list. A closing tag too many is ignored.
  const order = new Set(['table', ...[...open.keys()].reverse()]);
  return `${[...order].map((tag) => `</${tag}>`.repeat(open.get(tag) ?? 0)).join('')}</blockquote></ul></ol>`;
}
