// Globs in `inputs` that are plainly mistyped. A key without the files that were meant would give stale passes.
import { distance } from 'fastest-levenshtein';
import type { Task } from '../../../graph/model';
import type { Rule } from '../../../system/globs';
import { nameOf, parentOf } from '../../../system/paths';
import type { Checkout } from '../../checkout';
import { Uncacheable } from '../../doubt';
import { filesIn } from '../listings';
import type { KeyNode } from '../node';

/** @param matched what the task's `inputs` match */
export function checkInputs(checkout: Checkout, task: Task, matched: KeyNode): void {
  const { inputs } = checkout.of(task);
  const rules = inputs?.positive ?? [];
  if (
    rules.length > 0 &&
    filesIn(matched).length === 0 &&
    !rules.some(({ base }) => checkout.writersOf(base).length)
  ) {
    throw new Uncacheable('its "inputs" match no file. If it reads none, write "inputs: []"');
  }
  const isMissing = ({ base }: Rule): boolean => !checkout.view.info(base);
  for (const rule of rules.filter(isMissing)) {
    const name = nameOf(rule.base);
    const folder = parentOf(rule.base);
    // Short names and those of settings, such as .npmrc and .nvmrc, are alike by chance.
    const similar = [...(name.startsWith('.') ? [] : checkout.view.entries(folder).keys())].find(
      (other) => distance(name, other) <= (name.length > 3 ? 2 : 1) && !inputs?.matches(`${folder}/${other}`),
    );
    if (rule.glob === '' && similar === undefined) continue;
    // What one package lacks, another may have.
    const family = [...checkout.setup.tasks, ...checkout.setup.unselected].filter(
      (other) => other.family !== undefined && other.family === task.family,
    );
    const isFoundFor = (other: Task): boolean =>
      checkout.of(other).inputs?.positive.some((each) => each.text === rule.text && !isMissing(each)) ===
      true;
    if (family.some(isFoundFor)) continue;
    const hint = similar === undefined ? '' : `. Did you mean "${similar}"?`;
    throw new Uncacheable(`"${rule.text}" in its "inputs" matches nothing, as there is no "${name}"${hint}`);
  }
}
