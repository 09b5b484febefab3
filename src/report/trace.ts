import TinyQueue from 'tinyqueue';
import { legName, runsOf } from './merge';
import type { Leg, Report } from './model';
import { hasStarted, type Started } from './outcome';

const microseconds = (ms: number): number => Math.round(ms * 1000);

/** The Trace Event Format, with a process for each machine and a thread for each lane. */
export function renderTrace(report: Report): string {
  const traceEvents = runsOf(report).flatMap((run, index) =>
    eventsOf(run, index + 1, report.legs ? legName(run, index) : report.title),
  );
  return `${JSON.stringify({ displayTimeUnit: 'ms', traceEvents })}\n`;
}

function eventsOf(run: Leg, pid: number, title: string): object[] {
  const critical = new Set(run.criticalPath);
  const placed = assignLanes(run.tasks.filter(hasStarted));
  const lanes = [...new Set(placed.map(({ lane }) => lane))];
  return [
    { ph: 'M', name: 'process_name', pid, args: { name: title } },
    ...lanes.map((tid) => ({ ph: 'M', name: 'thread_name', pid, tid, args: { name: 'Lane' } })),
    ...placed.map(({ task: { name, startMs, durationMs, ...args }, lane }) => ({
      ph: 'X',
      name,
      cat: args.status,
      pid,
      tid: lane,
      ts: microseconds(startMs),
      dur: microseconds(startMs + durationMs) - microseconds(startMs),
      args: { ...args, critical: critical.has(args.id) },
    })),
  ];
}

/** Puts the tasks on as few lanes as let none overlap. */
function assignLanes(tasks: readonly Started[]): { task: Started; lane: number }[] {
  const lanes = new TinyQueue<{ lane: number; endMs: number }>([], (a, b) => a.endMs - b.endMs);
  return tasks
    .toSorted((a, b) => a.startMs - b.startMs || a.durationMs - b.durationMs)
    .map((task) => {
      const free = (lanes.peek()?.endMs ?? Infinity) <= task.startMs ? lanes.pop() : undefined;
      const lane = free?.lane ?? lanes.length + 1;
      lanes.push({ lane, endMs: task.startMs + task.durationMs });
      return { task, lane };
    });
}
