// Who put a path there: an install, an ancestor, or a task that has nothing to do with this one.
import type { Task } from '../../graph/model';
import { nameOf, parentOf, within } from '../../system/paths';
import type { Checkout } from '../checkout';
import { dependencyFolderOf } from '../files/scratch';
import { isSince } from '../files/timeline';
import type { Footprint } from './footprint';

/** The other tasks that were running when the file was made, or nothing if it is older than the run. */
function runningAtBirth({ view, timeline }: Checkout, task: Task, file: string): string[] {
  const bornAtMs = view.info(file)?.birthtimeMs ?? 0;
  return isSince(bornAtMs, timeline.startMs)
    ? timeline.runningAt(bornAtMs).filter((id) => id !== task.id)
    : [];
}

/** What lies in a folder of dependencies is known to be installed without this. */
export function writtenByInstall(checkout: Checkout, { changes, wantedFolders }: Footprint): Set<string> {
  const written = new Set<string>();
  for (const file of changes.keys())
    if (!wantedFolders.has(file) && checkout.dependencyFolderOf(file) === undefined) written.add(file);
  return written;
}

/** Whether the path is there only once one of the task's installs has run. */
export function isInstalled(checkout: Checkout, task: Task, file: string): boolean {
  const installs = checkout.installsAbove(task).map(({ id }) => id);
  if (installs.length === 0 || checkout.repository.tracks(file)) return false;
  const placer = checkout.known.placedBy(file);
  if (placer !== undefined && !installs.includes(placer)) return false;
  if (checkout.dependencyFolderOf(file) !== undefined) return true;
  // A file that a cached install only changed is still the user's.
  if (placer !== undefined) return checkout.known.generatorsOf(file).includes(placer);
  if (checkout.writersOf(file).some(({ id }) => installs.includes(id))) return true;
  const { repository, view } = checkout;
  const info = view.info(file);
  // A new file that git would track is more likely the user's, even if the install has rewritten it.
  if (within(repository.top, file) && !repository.ignores(file, info?.type === 'folder')) return false;
  const makers = runningAtBirth(checkout, task, file);
  // Someone may have saved a file while the install ran. The trace tells, but shows no new folders or links.
  if (info?.type === 'file' && info.nlink === 1)
    return makers.some((id) => installs.includes(id) && checkout.installWrote(id, file));
  return makers.length > 0 && makers.every((id) => installs.includes(id));
}

/** Whether it comes from tasks that are not ordered before this one, and so is there in one job and not in the next. */
export function isForeign(checkout: Checkout, task: Task, file: string): boolean {
  const { repository, known, graph, view } = checkout;
  if (repository.tracks(file)) return false;
  const isFolder = view.info(file)?.type === 'folder';
  const isIgnored = repository.ignores(file, isFolder);
  // A formatter also leaves a user's new file, so one that git would track must be known to be generated.
  const owners = isIgnored
    ? [...known.ownersOf(file), ...checkout.writersOf(file).map(({ id }) => id)]
    : known.generatorsOf(file);
  const makers = owners.length > 0 ? owners : runningAtBirth(checkout, task, file);
  // What an earlier run of dagrun left, as in the step before, is an input like any other.
  const isUnordered = (id: string): boolean =>
    id !== task.id && graph.has(id) && !checkout.isAncestor(id, task);
  if (makers.length === 0 || !makers.every(isUnordered)) return false;
  // A tool that saves a file by replacing it, as `sed -i` does, gives the user's source a new time of birth.
  return owners.length > 0 || isIgnored || isFolder || !repository.mayPredateRun(file);
}

/** Whether the entry is left out of the listing of its folder. It still counts if the task goes on to touch it. */
export function isUnlisted(checkout: Checkout, task: Task, file: string): boolean {
  const { repository, known } = checkout;
  const { inputs, outputs } = checkout.of(task);
  if (inputs?.excludes(file)) return true;
  if (repository.tracks(file)) return false;
  const place = checkout.placesFor(checkout.setup.env).of(file);
  if (place === 'temporary' || place === 'outside' || place === 'git') return false;
  if (place !== 'checkout' || nameOf(file) === '.git' || dependencyFolderOf(`/${nameOf(file)}`) !== undefined)
    return true;
  const isDiscarded =
    outputs?.excludes(file) === true &&
    known.ownersOf(file).length === 0 &&
    checkout.writersOf(file).length === 0;
  // A task that goes into another's folder has touched it, and so depends on all that is there.
  return isDiscarded || (isForeign(checkout, task, file) && !isForeign(checkout, task, parentOf(file)));
}

/** Many tools ask for the details of every entry as they list a folder. That is part of the listing, and no use of the file. */
export function isPassedOver(
  checkout: Checkout,
  task: Task,
  { looks, changes }: Footprint,
  file: string,
): boolean {
  const look = looks.get(file);
  const isGlance =
    look?.found === true && !look.opened && !changes.has(file) && looks.get(parentOf(file))?.listed === true;
  return isGlance && isForeign(checkout, task, file) && !isForeign(checkout, task, parentOf(file));
}
