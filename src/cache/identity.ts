// Which of the variables that identify the run a cached task is given, and which of those count in its record.
import { within } from '../system/paths';
import type { Checkout } from './checkout';
import { spanHolds } from './files/span';
import type { Key, Keys } from './key/keys';
import { holdsAny } from './key/listings';
import { groupOf } from './key/node';
import type { Footprint } from './observe/footprint';

function mayHaveRead(
  { first, wide }: Key,
  footprint: Footprint | undefined,
  files: ReadonlySet<string>,
): boolean {
  if (wide) return files.size > 0 && holdsAny(groupOf({ first, wide }), files);
  return [...files].some((file) => footprint?.looks.get(file)?.contents);
}

/**
 * The identity variables that some code asks for, each with whether the task has that code among its inputs.
 * @param footprint absent until an observed task has run
 */
export async function givenIdentity(
  checkout: Checkout,
  keys: Keys,
  key: Key,
  footprint?: Footprint,
): Promise<Map<string, boolean>> {
  const found = new Map<string, boolean>();
  for (const [name, files] of await keys.identityMentions()) {
    if (!keys.first.rulesOf(key.task).isOnRequest(name)) continue;
    const isNamed =
      mayHaveRead(key, footprint, new Set(files)) || (await readBuiltCodeNaming(checkout, footprint, name));
    // What an observed task reads is known only afterwards, so it is given every variable that any code names.
    if (isNamed || !key.wide) found.set(name, isNamed);
  }
  return found;
}

/** The code that names a variable may reach the task through another task's build. */
async function readBuiltCodeNaming(
  checkout: Checkout,
  footprint: Footprint | undefined,
  name: string,
): Promise<boolean> {
  for (const [file, { opened }] of footprint?.looks ?? []) {
    const info = opened && within(checkout.root, file) ? checkout.view.info(file) : undefined;
    const isBuilt = !checkout.repository.tracks(file) && checkout.dependencyFolderOf(file) === undefined;
    if (info?.type === 'file' && isBuilt && (await spanHolds({ file, offset: 0, size: info.size }, [name])))
      return true;
  }
  return false;
}
