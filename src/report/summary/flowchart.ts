import { familyOf, foldings, levelsOf, type Placed } from './fold';
import { formatCount, plural } from '../../system/format';
import { groupBy, maxBy, type Some } from '../../system/lists';
import { fenced } from '../markdown';
import { mermaidText } from './mermaid';

// Mermaid draws up to 500 edges, but nobody can follow that many.
const MOST_EDGES = 150;
const MOST_ACROSS = 6;
const SPACING = '%%{init: {"flowchart": {"nodeSpacing": 16, "rankSpacing": 56, "padding": 8}}}%%';

/** How to draw one task, or several that share a box. All of it is our own words. */
export interface Look {
  readonly icon?: string;
  readonly caption: string;
  readonly style?: { readonly name: string; readonly fill: string; readonly stroke: string };
}

export interface Painter<T> {
  box(group: Some<T>): Look;
  /** What went along a stream edge. */
  stream?(producer: T): string;
}

/** The graph in as much detail as stays readable. Nothing, if the picture would add nothing to the table. */
export function flowchart<T extends Placed>(tasks: readonly T[], painter: Painter<T>): string {
  for (const groups of foldings(tasks, MOST_ACROSS)) {
    const edges = edgesBetween(groups, painter);
    if (edges.length > MOST_EDGES) continue;
    if (groups.length < 2 || (edges.length === 0 && groups.length > MOST_ACROSS)) break;
    const lines = [`flowchart ${direction(groups)}`, ...boxes(groups, painter), ...edges, SPACING];
    return fenced('mermaid', lines.join('\n  '));
  }
  return '';
}

/** A diagram is shrunk to the page's width, so the side with fewer boxes goes across. */
function direction(groups: readonly Some<Placed>[]): string {
  const levels = groupBy(groups, ([first]) => first.level);
  const widest = maxBy(levels.values(), (level) => level.length)?.length ?? 0;
  return levels.size === 1 || levels.size > Math.max(MOST_ACROSS, widest) ? 'TB' : 'LR';
}

function boxes<T extends Placed>(groups: readonly Some<T>[], painter: Painter<T>): string[] {
  const styles = new Set<string>();
  const lines = groups.map((group, index) => {
    const { icon, caption, style } = painter.box(group);
    if (style) styles.add(`classDef ${style.name} fill:${style.fill},stroke:${style.stroke},color:#1f2328`);
    const label = `${icon ? `${icon} ` : ''}${heading(group)}${caption && `<br>${caption}`}`;
    return `t${index}("${label || ' '}")${style ? `:::${style.name}` : ''}`;
  });
  return [...lines, ...styles];
}

function heading(group: Some<Placed>): string {
  if (group.length === 1) return mermaidText(group[0].name);
  const family = familyOf(group[0]);
  return group.every((task) => task.family === family)
    ? `${mermaidText(family)} ×${formatCount(group.length)}`
    : `Level ${levelsOf(group)}: ${plural(group.length, 'task')}`;
}

function edgesBetween<T extends Placed>(groups: readonly Some<T>[], painter: Painter<T>): string[] {
  const places = new Map(groups.flatMap((group, box) => group.map((task) => [task.id, { task, box }])));
  const edges = new Set<string>();
  for (const { task, box } of places.values()) {
    // A longer arrow spans more columns, which keeps each task in that of its level.
    const span = (from: T): number => (groups.length === places.size ? task.level - from.level : 1);
    for (const id of task.needs) {
      const from = places.get(id);
      if (from && from.box !== box) edges.add(`t${from.box} -${dashes('-', span(from.task))}> t${box}`);
    }
    for (const id of task.stdin ?? []) {
      const from = places.get(id);
      if (!from || from.box === box) continue;
      const carried = groups[from.box]?.length === 1 && painter.stream?.(from.task);
      edges.add(`t${from.box} -${dashes('.', span(from.task))}->|"${carried || 'stream'}"| t${box}`);
    }
  }
  return [...edges];
}

function dashes(mark: string, count: number): string {
  return mark.repeat(Math.min(MOST_ACROSS, Math.max(1, count)));
}
