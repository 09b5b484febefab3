// From a task's footprint to the files that it left.
import type { Values } from '../../execute/values';
import type { Task } from '../../graph/model';
import { within } from '../../system/paths';
import { type Checkout, resolvePath } from '../checkout';
import { isDotEnv } from '../files/contents';
import { isBuildInfo } from '../files/scratch';
import { isSince } from '../files/timeline';
import { walk } from '../files/walk';
import type { Written } from '../outputs/capture';
import type { Observed } from './inputs';
import { isInstalled } from './providers';

/** Git refreshes these as it reads. */
const GIT_HOUSEKEEPING = /\/(index|[^/]*\.lock|sharedindex\.\w+)$/;

/** Every path that the task changed and that is still different, or is gone. */
function changedPaths({ view }: Checkout, { footprint, startMs }: Observed): Set<string> {
  const paths = new Set<string>();
  for (const file of footprint.changes.keys()) {
    const info = view.info(file);
    // It may have been opened for writing and left alone.
    if (info ? isSince(info.ctimeMs, startMs) : footprint.existedBefore(file)) paths.add(file);
  }
  for (const folder of footprint.movedFolders) {
    walk(view, folder, (file, type) => {
      paths.add(file);
      return type === 'folder';
    });
  }
  return paths;
}

/** Where the checkout's links that the task followed lead, such as a `build` that is kept on a faster disk. */
function linkedFolders({ view }: Checkout, { footprint, places }: Observed): string[] {
  return [...footprint.looks.keys()]
    .filter((file) => view.info(file)?.type === 'link' && places.of(file) === 'checkout')
    .map((link) => resolvePath(link));
}

/** A file that the task changed and no restore would, if there is one. */
export function changeOutside(checkout: Checkout, observed: Observed, values: Values): string | undefined {
  const { task, env, places } = observed;
  const { outputs } = checkout.of(task);
  // Scratch holds more than scratch where the task tells others of the place, or installs a program for them.
  const exported = [...Object.values(values.outputs), ...Object.values(values.env), ...values.path];
  const isNeeded = checkout.isInstall(task) || checkout.graph.children(task.id).length > 0;
  const script = [checkout.scriptOf(task), ...Object.keys(task.env).map((name) => env[name])].join(' ');
  const forJob = env.RUNNER_TEMP ?? '';
  const written = (script.match(/(?<![\w./])\/[\w./-]+/g) ?? []).filter(
    (file) => isNeeded || (forJob !== '' && within(forJob, file)),
  );
  const named = [...exported, ...written]
    .filter((text) => text.startsWith('/'))
    .map((folder) => resolvePath(folder))
    .filter((folder) => folder !== '/' && !places.isTemporaryRoot(folder));
  if (forJob !== '' && script.includes('RUNNER_TEMP')) named.push(resolvePath(forJob));
  let lasting: string[] | undefined;
  const isMeantToLast = (file: string): boolean =>
    (lasting ??= [...places.namedIn(env), ...linkedFolders(checkout, observed)]).some((folder) =>
      within(folder, file),
    );
  return [...changedPaths(checkout, observed)].find((file) => {
    const [place, info] = [places.of(file), checkout.view.info(file)];
    if (info?.type === 'folder' || outputs?.excludes(file) || place === 'checkout') return false;
    if (place === 'git') return !GIT_HOUSEKEEPING.test(file);
    if (
      place === 'outside' ||
      (info && !within(checkout.root, file) && named.some((folder) => within(folder, file)))
    )
      return true;
    // A checkout that lies in a temporary folder is not scratch.
    if (place === 'temporary')
      return within(checkout.repository.top, file) || (info !== undefined && isMeantToLast(file));
    return place === 'shared-cache' && isNeeded && checkout.contents.kindOf(file) === 'x';
  });
}

/** Where the task was not observed, only its script can tell. */
export function removedDotEnv(checkout: Checkout, task: Task, observed: Observed | undefined): boolean {
  if (!observed) return /\b(rm|shred|rimraf)\b[^;&|\n]*\.env\b/.test(checkout.scriptOf(task));
  return [...observed.footprint.changes.keys()].some(
    (file) => isDotEnv(file) && within(checkout.root, file) && !checkout.view.info(file),
  );
}

/**
 * What an install built in passing, as through a `prepare` script, and the task found up to date. A job that never
 * installs must get these files too, so they go into the task's result.
 */
export function adoptedFiles(checkout: Checkout, { task, footprint }: Observed): string[] {
  const { folder, outputs } = checkout.of(task);
  const isByProduct = (file: string): boolean =>
    within(checkout.root, file) &&
    checkout.dependencyFolderOf(file) === undefined &&
    checkout.view.info(file)?.type === 'file' &&
    !footprint.isOwn(file) &&
    !checkout.isScratch(file) &&
    isInstalled(checkout, task, file);
  if (checkout.installsAbove(task).length === 0) return [];
  const isUsed = [...footprint.looks].some(
    ([file, { found }]) => found && within(folder, file) && isByProduct(file),
  );
  const found = new Set<string>();
  for (const start of [...(isUsed ? [folder] : []), ...(outputs?.bases ?? [])]) {
    walk(checkout.view, start, (file, type) => {
      if (isByProduct(file) && (isUsed || outputs?.matches(file))) found.add(file);
      return type === 'folder' && !checkout.isBarrier(file);
    });
  }
  return [...found];
}

export function writtenBy(checkout: Checkout, observed: Observed, adopted: readonly string[]): Written {
  const { view, repository, known } = checkout;
  const { task, footprint, places } = observed;
  const { outputs } = checkout.of(task);
  const isOutput = (file: string): boolean =>
    file !== checkout.root &&
    within(checkout.root, file) &&
    (places.of(file) === 'checkout' || repository.tracks(file) || outputs?.matches(file) === true) &&
    outputs?.excludes(file) !== true;
  const changed = [...changedPaths(checkout, observed)].filter(isOutput);
  const folders = [...footprint.wantedFolders].filter(
    (file) =>
      isOutput(file) &&
      view.info(file)?.type === 'folder' &&
      !repository.tracks(file) &&
      (footprint.isOwn(file) || checkout.dependencyFolderOf(file) === undefined),
  );
  const holdsOnlyScratch = (file: string): boolean =>
    view.info(file)?.type === 'folder' &&
    view.entries(file).size > 0 &&
    [...view.entries(file).keys()].every((name) => !isOutput(`${file}/${name}`));
  const files = [...new Set([...changed, ...folders, ...adopted])].filter(
    (file) => view.info(file) && !holdsOnlyScratch(file),
  );

  // What it left in another package, as `tsc -b` does in the projects that it references, may be in use there.
  const isTaken = (file: string): boolean =>
    repository.tracks(file) ||
    checkout.isInAnotherPackage(task, file) ||
    (known.placedBy(file) ?? task.id) !== task.id;
  const own = files.filter((file) => !isTaken(file) && view.info(file)?.type !== 'folder');
  // A file that git would track, such as a new test snapshot, is meant to stay and be read next time.
  const isGenerated = (file: string): boolean =>
    (repository.ignores(file, false) || isBuildInfo(file) || outputs?.matches(file) === true) &&
    !footprint.looks.get(file)?.opened &&
    !footprint.changes.get(file)?.inPlace;
  const removed = changed.filter((file) => !view.info(file));
  // It may have moved or packed someone's only copy into its outputs.
  const mayLiveOn = (file: string): boolean =>
    footprint.looks.get(file)?.opened === true &&
    !repository.tracks(file) &&
    known.generatorsOf(file).length === 0;
  // It is all or nothing, because a tool whose state file stays would not miss the outputs that are gone.
  const isStateElsewhere = (file: string): boolean =>
    within(checkout.root, file) &&
    !isOutput(file) &&
    places.of(file) !== 'tool-cache' &&
    places.of(file) !== 'git' &&
    footprint.looks.get(file)?.asked === true &&
    view.info(file)?.type === 'file';
  const canDispose =
    adopted.length === 0 &&
    own.every(isGenerated) &&
    !removed.some(mayLiveOn) &&
    ![...footprint.changes.keys()].some(isStateElsewhere);
  return {
    files: files.map((file) => ({ file, disposable: canDispose && !isTaken(file) })),
    removed,
  };
}
