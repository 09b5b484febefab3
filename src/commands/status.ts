// `dagrun status`: the state of a run, from its journal alone.
import fs from 'node:fs';
import { journalFile } from '../engine/journal';
import type { TimedEvent } from '../report/events';
import { isAlive } from '../system/processes';
import { ConfigError } from '../system/errors';
import { formatDuration, joinParts } from '../system/format';
import { runFolders } from './state';

/** @param ownJournal that of the run which started us, if a task is asking */
export function status(
  ownJournal: string | undefined,
  stateDirectory: string,
  id: string | undefined,
): string {
  const events = readJournal(
    ownJournal ?? runFolders(stateDirectory).map(journalFile).findLast(fs.existsSync),
  );
  const [first] = events;
  const last = events.at(-1);
  if (first?.type !== 'run-started' || !last)
    throw new ConfigError(`No run has left a journal in ${stateDirectory}.`);
  const live = last.type !== 'run-finished' && isAlive(first.pid);
  const nowMs = live ? Date.now() - Date.parse(first.startedAt) : last.atMs;

  const states = new Map(first.tasks.map((task) => [task.id, 'waiting']));
  for (const event of events) {
    const state = stateAfter(event, nowMs);
    if (state !== undefined && 'id' in event) states.set(event.id, state);
  }
  const shown = [...states].filter(([other]) => id === undefined || isOrBelongsTo(other, id));
  if (id !== undefined && shown.length === 0) throw new ConfigError(`The run has no task "${id}".`);
  const width = shown.reduce((most, [other]) => Math.max(most, other.length), 0);
  const rows = shown.map(([other, state]) => `${other.padEnd(width)}  ${state}`);
  if (id !== undefined) return rows.join('\n');

  const overall = last.type === 'run-finished' ? last.result : live ? 'running' : 'killed before it finished';
  return [`Run of ${first.startedAt}: ${overall}, ${formatDuration(nowMs)}`, ...rows].join('\n');
}

/** The id of a matrix or package task stands for its members. */
function isOrBelongsTo(id: string, wanted: string): boolean {
  return id === wanted || id.startsWith(`${wanted}/`) || id.endsWith(`#${wanted}`);
}

function readJournal(file: string | undefined): TimedEvent[] {
  if (file === undefined || !fs.existsSync(file)) return [];
  // The last line counts only once it has its end.
  const lines = fs.readFileSync(file, 'utf8').split('\n').slice(0, -1);
  return lines.map((line) => JSON.parse(line) as TimedEvent);
}

function stateAfter(event: TimedEvent, nowMs: number): string | undefined {
  switch (event.type) {
    case 'task-delayed':
      return event.untilMs > nowMs ? `delayed, ${formatDuration(event.untilMs - nowMs)} left` : 'waiting';
    case 'task-started':
      return joinParts(
        [
          `running for ${formatDuration(Math.max(0, nowMs - event.atMs))}`,
          event.attempt > 1 && `attempt ${event.attempt}`,
        ],
        ', ',
      );
    case 'task-ready':
      return 'ready';
    case 'task-retrying':
      return 'waiting';
    case 'task-finished':
      return joinParts(
        [event.status, event.reason, event.attempts > 0 && formatDuration(event.durationMs)],
        ', ',
      );
    default:
      return undefined;
  }
}
