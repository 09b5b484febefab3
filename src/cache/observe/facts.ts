// A record of an observed task is a tree of facts about paths, one node for each folder. Most tasks load the same
// tools, so their trees share most nodes, and each shared node is stored once and checked once.
import { memoize } from '../../system/lists';
import { parentOf, relativeTo, within } from '../../system/paths';
import type { Checkout } from '../checkout';
import { Derived } from '../derived';
import { ANY_MODE, LETTERS, MISSING, PRESENT } from '../files/contents';
import { dependencyFolderOf } from '../files/scratch';
import { takeTurns } from '../files/span';
import type { Difference } from '../key/explain';
import { byName, type Field, type KeyNode, nodeOf } from '../key/node';

/** Before a value: an install provides this path. */
export const INSTALLED = '+';

export interface Fact {
  /** As `Contents` gives it, or as much of that as the task learnt. */
  readonly value?: string;
  /** For a folder that it listed: the letter of each entry. */
  readonly entries?: readonly Field[];
}

export interface Mismatch extends Difference {
  readonly file: string;
  /** It was found in a listing. */
  readonly isEntry?: boolean;
}

// No file can have these names.
const OWN_VALUE = '.';
const ENTRIES = './';
const SYSTEM_ROOT = '/';
const HOME = '~/';

interface Branch {
  fact?: Fact;
  readonly children: Map<string, Branch>;
}

/**
 * Paths start at the root or the home folder where they can, so that they hold for another checkout.
 * @param isNearby whether a path outside the checkout may have been reached from within it, as `../shared` is. It then
 *   has to hold both where it was and beside the other checkout.
 */
export function treeOf(
  { root, home }: Checkout,
  facts: ReadonlyMap<string, Fact>,
  isNearby: (file: string) => boolean,
): KeyNode {
  const top: Branch = { children: new Map() };
  const put = (fact: Fact, name: string, start?: string): void => {
    let branch = top;
    for (const step of [start, ...name.split('/')]) {
      if (step) branch = memoize(branch.children, step, () => ({ children: new Map() }));
    }
    branch.fact = fact;
  };
  for (const [file, fact] of facts) {
    if (within(root, file) || isNearby(file)) put(fact, relativeTo(root, file));
    if (within(root, file)) continue;
    if (home !== undefined && home !== '/' && within(home, file)) put(fact, relativeTo(home, file), HOME);
    else put(fact, file, SYSTEM_ROOT);
  }
  const nodeFor = ({ fact, children }: Branch): KeyNode => {
    const fields = [...children].map(([name, child]): Field => {
      const isLeaf = child.children.size === 0 && !child.fact?.entries;
      return [name, (isLeaf ? child.fact?.value : undefined) ?? nodeFor(child)];
    });
    if (fact?.value !== undefined) fields.push([OWN_VALUE, fact.value]);
    if (fact?.entries) fields.push([ENTRIES, nodeOf('files', fact.entries.toSorted(byName))]);
    return nodeOf('folder', fields.sort(byName));
  };
  return nodeFor(top);
}

function pathOf({ home }: Checkout, folder: string, name: string): string {
  if (name === OWN_VALUE || name === ENTRIES) return folder;
  if (name === SYSTEM_ROOT || name === HOME) return name === HOME ? (home ?? '') : '';
  return name === '..' ? parentOf(folder).replace(/^\/$/, '') : `${folder}/${name}`;
}

/** Visits each path that has a fact. A listed folder is visited twice. `enters` can spare whole folders. */
export function visitFacts(
  checkout: Checkout,
  tree: KeyNode,
  visit: (file: string, value: string | KeyNode) => void,
  enters: (folder: string) => boolean = () => true,
  folder = checkout.root,
): void {
  for (const [name, value] of tree.fields) {
    const file = pathOf(checkout, folder, name);
    if (typeof value === 'string' || name === ENTRIES) visit(file, value);
    else if (enters(file)) visitFacts(checkout, value, visit, enters, file);
  }
}

/** The files whose contents count and the folders that were listed, as a user would write them. The checkout's own come first. */
export function namesRead(checkout: Checkout, tree: KeyNode): string[] {
  const names = new Set<string>();
  visitFacts(checkout, tree, (file, value) => {
    if (typeof value === 'object') names.add(`${checkout.displayName(file)}/`);
    else if (/^\+?[fx?]./.test(value)) names.add(checkout.displayName(file));
  });
  const rank = (name: string): number => (/^[/~]/.test(name) ? 2 : Number(name.includes('node_modules/')));
  return [...names].sort((a, b) => rank(a) - rank(b) || (a < b ? -1 : 1));
}

export class FactChecker {
  /** For the folders that only a script can change, what was found since the last one ran. */
  private readonly checked: Derived<Promise<Mismatch[]>>;

  constructor(private readonly checkout: Checkout) {
    this.checked = new Derived(checkout.view);
  }

  /** @param vouched whether what an install provides may be missing, because it has not run */
  mismatches(tree: KeyNode, vouched: boolean): Promise<Mismatch[]> {
    return this.inFolder(this.checkout.root, tree, vouched);
  }

  private async inFolder(folder: string, { fields }: KeyNode, vouched: boolean): Promise<Mismatch[]> {
    const { checkout } = this;
    const isThere = folder === '' || checkout.view.info(folder) !== undefined;
    let found: Mismatch[] = [];
    for (const [name, fact] of fields) {
      const file = pathOf(checkout, folder, name);
      if (typeof fact === 'object') {
        const below =
          name === ENTRIES ? this.inListing(folder, fact, vouched) : await this.inChild(file, fact, vouched);
        if (below.length > 0) found = found.concat(below);
        continue;
      }
      const wanted = fact.startsWith(INSTALLED) ? fact.slice(1) : fact;
      const kind = isThere ? checkout.contents.kindOf(file) : MISSING;
      if (kind === wanted || (kind === MISSING ? vouched && wanted !== fact : wanted === PRESENT)) continue;
      if (/^[fx]$/.test(kind) && (wanted.startsWith(kind) || wanted.startsWith(ANY_MODE))) {
        const value = wanted.length > 1 ? checkout.contents.valueOf(file) : kind;
        if ((typeof value === 'string' ? value : await value).slice(1) === wanted.slice(1)) continue;
      }
      found.push(
        this.mismatch(file, wanted === MISSING ? 'is new' : kind === MISSING ? 'is gone' : 'changed'),
      );
    }
    await takeTurns(checkout.signal);
    return found;
  }

  private inChild(folder: string, node: KeyNode, vouched: boolean): Promise<Mismatch[]> {
    const { root } = this.checkout;
    const check = (): Promise<Mismatch[]> => this.inFolder(folder, node, vouched);
    if (within(root, folder) && dependencyFolderOf(folder.slice(root.length)) === undefined) return check();
    return this.checked.of(`${String(vouched)} ${node.digest} ${folder}`, check);
  }

  private inListing(folder: string, { fields }: KeyNode, vouched: boolean): Mismatch[] {
    const entries = new Map(this.checkout.view.entries(folder));
    const found: Mismatch[] = [];
    for (const [name, letter] of fields as readonly (readonly [string, string])[]) {
      const type = entries.get(name);
      entries.delete(name);
      if (type ? letter.endsWith(LETTERS[type]) : vouched && letter.startsWith(INSTALLED)) continue;
      found.push(this.mismatch(`${folder}/${name}`, type ? 'changed' : 'is gone', true));
    }
    return [
      ...found,
      ...[...entries.keys()].map((name) => this.mismatch(`${folder}/${name}`, 'is new', true)),
    ];
  }

  private mismatch(file: string, verb: Mismatch['verb'], isEntry = false): Mismatch {
    return { kind: 'folder', name: this.checkout.displayName(file), verb, file, isEntry };
  }
}
