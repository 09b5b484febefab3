// Shell lines and checks with which tests order events, in place of sleeping.
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';

/** A shell line that waits for a file. */
export const waitFor = (file) => `until [ -e ${file} ]; do sleep 0.01; done`;

export async function until(condition) {
  while (!condition()) await sleep(10);
}

/** A zombie has ended, though nothing may ever collect it. */
export function isAlive(pid) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', String(pid).trim()], { encoding: 'utf8' }).startsWith(
      'Z',
    );
  } catch {
    return false;
  }
}

/** The log's folded groups, and its lines outside any. Throws if groups nest or stay open. */
export function groupsOf(log) {
  const groups = [];
  const outside = [];
  let open;
  for (const line of log.split('\n')) {
    if (line.startsWith('::group::') === (open !== undefined) && /^::(end)?group::/.test(line)) {
      throw new Error(`Unbalanced "${line}" in:\n${log}`);
    }
    if (line.startsWith('::group::'))
      groups.push((open = { title: line.slice('::group::'.length), lines: [] }));
    else if (line === '::endgroup::') open = undefined;
    else (open?.lines ?? outside).push(line);
  }
  if (open) throw new Error(`A group stays open in:\n${log}`);
  return { groups, outside };
}
