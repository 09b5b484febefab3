// The graph as a Mermaid flowchart. A small graph is drawn with all its arrows. A larger one is drawn as a band
// for each level, since its arrows would cover everything else.
import { formatCount, joinParts } from '../../system/format';
import { groupBy, maxBy, sum } from '../../system/lists';
import { blocks, fenced } from '../markdown';
import { byOutcome, type Outcome, OUTCOMES } from '../outcome';
import { byLevel, MOST_UNFOLDED, type TaskView } from './levels';
import { mermaidText } from './mermaid';

// Mermaid draws up to 500 arrows and 50,000 characters, but nobody can read that much.
const MOST_ARROWS = 60;
const MOST_BOXES = 150;
const MOST_CHARACTERS = 45_000;
const MOST_ACROSS = 6;
/** A level names this many ordinary tasks. If it has more tasks than `SMALL_LEVEL`, its cached ones are folded. */
const NAMED_PER_LEVEL = 7;
const SMALL_LEVEL = 4;
const MOST_CAUSES = 12;
/** Estimates in pixels, for choosing how many boxes fit across a band. Mermaid wraps a label at `label`. */
const WIDTHS = { page: 900, character: 7, label: 200, margin: 52 };

const HEADING_STYLE = 'classDef heading fill:none,stroke:none,font-size:14px';

/** Nothing, if the picture would add nothing to the table. */
export function flowchart(tasks: readonly TaskView[]): string {
  if (tasks.length < 2) return '';
  // Each cause is drawn once, at the first task that has it. The table has the rest.
  const causes = groupBy(
    tasks.filter(({ why }) => why !== undefined),
    ({ why }) => why,
  );
  const explained = new Set([...causes.values()].slice(0, MOST_CAUSES).map(([first]) => first));
  // A long cause is cut in the middle, which would join two of its paths into one.
  const shown = tasks.map((task) => ({
    ...task,
    why: explained.has(task) ? task.why?.replace(/ \(also .*\)/, '') : undefined,
  }));
  const arrows = tasks.length <= MOST_UNFOLDED ? arrowsOf(tasks) : undefined;
  if (arrows?.length === 0 && tasks.length > MOST_ACROSS) return '';
  const chart = arrows && arrows.length <= MOST_ARROWS ? withArrows(shown, arrows) : inBands(shown);
  return blocks(
    fenced('mermaid', chart),
    tasks.some(({ critical }) => critical) && '<sub>A thick border marks the critical path.</sub>',
  );
}

function withArrows(tasks: readonly TaskView[], arrows: readonly string[]): string {
  const levels = groupBy(tasks, ({ level }) => level);
  const widest = maxBy(levels.values(), (level) => level.length)?.length ?? 0;
  // A diagram is shrunk to the page's width, so the side with fewer boxes goes across.
  const direction = levels.size === 1 || levels.size > Math.max(MOST_ACROSS, widest) ? 'TB' : 'LR';
  const boxes = tasks.map(boxOf);
  return diagram(direction, [...boxes.flatMap((box, index) => draw(`t${index}`, box)), ...arrows], boxes, 40);
}

function arrowsOf(tasks: readonly TaskView[]): string[] {
  return tasks.flatMap((task, to) =>
    tasks.flatMap(({ id, level, streamed = 'stream' }, from) => {
      // A longer arrow spans more columns, which keeps each task in the column of its level.
      const span = Math.min(MOST_ACROSS, Math.max(1, task.level - level));
      if (task.stdin?.includes(id)) return `t${from} -${'.'.repeat(span)}->|"${streamed}"| t${to}`;
      return task.needs.includes(id) ? `t${from} -${'-'.repeat(span)}> t${to}` : [];
    }),
  );
}

function inBands(tasks: readonly TaskView[]): string {
  const levels = byLevel(tasks);
  // Fewer tasks of each level are named until it fits. With none named, it always does.
  for (let most = MOST_BOXES; ; most = Math.floor(most * 0.7)) {
    const bands = levels.map((level) => ({ title: level.levels, boxes: foldLevel(level.tasks, most) }));
    const boxes = bands.flatMap((band) => band.boxes);
    const chart = diagram('TB', [...bands.flatMap(drawBand), HEADING_STYLE], boxes, 14);
    if (most === 0 || (boxes.length <= MOST_BOXES && chart.length <= MOST_CHARACTERS)) return chart;
  }
}

/** Names the tasks that matter, `most` at most, and counts the rest by outcome. */
function foldLevel(tasks: readonly TaskView[], most: number): Box[] {
  const essential = new Set([
    ...tasks.filter(({ outcome }) => outcome === 'failed' || outcome === 'tolerated'),
    ...tasks.filter(({ critical }) => critical),
    ...tasks.filter(({ blockedBy, why }) => (blockedBy ?? why) !== undefined),
  ]);
  const others = tasks
    .filter((task) => !essential.has(task))
    .filter(({ outcome }) => tasks.length <= SMALL_LEVEL || (outcome !== 'cached' && outcome !== 'excused'));
  const named = new Set([...essential, ...others.slice(0, NAMED_PER_LEVEL)].slice(0, most));
  return byOutcome(tasks, ({ outcome }) => outcome).flatMap(([outcome, alike]) => {
    const rest = alike.filter((task) => !named.has(task));
    // A count of one takes as much room as the name.
    if (rest.length <= 1 && most > 0) return alike.map(boxOf);
    const { icon, words } = OUTCOMES[outcome];
    const count = `${icon} ${named.size > 0 ? '+' : ''}${formatCount(rest.length)} ${words}`.trim();
    return [
      ...alike.filter((task) => named.has(task)).map(boxOf),
      { outcome, lines: [count], length: count.length },
    ];
  });
}

/** Mermaid has no grid, so invisible links make the rows. It lays out a band alone if no link leaves it. */
function drawBand({ title, boxes }: { title: string; boxes: readonly Box[] }, band: number): string[] {
  const width = ({ length }: Box): number =>
    Math.min(WIDTHS.label, length * WIDTHS.character) + WIDTHS.margin;
  const inOneRow = sum(boxes, width) <= WIDTHS.page;
  const columns = inOneRow ? boxes.length : Math.floor(WIDTHS.page / Math.max(...boxes.map(width)));
  const id = (index: number): string => `t${band}x${index}`;
  return [
    `subgraph level${band}[" "]`,
    'direction LR',
    // A subgraph's own title would be drawn under its boxes.
    `title${band}["Level ${title}"]:::heading`,
    ...boxes.flatMap((box, index) => draw(id(index), box)),
    ...boxes.map((_, index) => `${index % columns > 0 ? id(index - 1) : `title${band}`} ~~~ ${id(index)}`),
    'end',
    `style level${band} fill:#8881,stroke:#8885`,
    ...(band > 0 ? [`level${band - 1} --> level${band}`] : []),
  ];
}

interface Box {
  readonly outcome: Outcome;
  readonly lines: readonly string[];
  /** Of the longest line, before escaping. */
  readonly length: number;
  readonly critical?: boolean;
}

function boxOf({ outcome, shortName, caption, why = '', critical }: TaskView): Box {
  const lines = [joinParts([OUTCOMES[outcome].icon, mermaidText(shortName)], ' '), caption, mermaidText(why)];
  return { outcome, lines, length: Math.max(shortName.length + 3, caption.length, why.length), critical };
}

function draw(id: string, { outcome, lines, critical }: Box): string[] {
  const box = `${id}("${joinParts(lines, '<br>') || ' '}"):::${outcome}`;
  return critical ? [box, `style ${id} stroke-width:4px`] : [box];
}

function diagram(direction: string, lines: readonly string[], boxes: readonly Box[], gap: number): string {
  const classes = [...new Set(boxes.map(({ outcome }) => outcome))].map((outcome) => {
    const { fill, stroke } = OUTCOMES[outcome];
    return `classDef ${outcome} fill:${fill},stroke:${stroke},color:#1f2328,font-size:14px`;
  });
  const spacing = `%%{init: {"flowchart": {"nodeSpacing": 12, "rankSpacing": ${gap}, "padding": 8}}}%%`;
  return [`flowchart ${direction}`, ...lines, ...classes, spacing].join('\n  ');
}
