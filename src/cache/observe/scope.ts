// How much of an install has to be traced. A package manager makes many thousands of calls, and opens every file that
// decides what it installs. Any other program may only ask whether a file is there, or how old it is.
import type { Task } from '../../graph/model';
import { statOf } from '../../system/files';
import { fieldsOf, manifestIn } from '../../workspace/files';
import type { Checkout } from '../checkout';
import type { Scope } from './tracer';

const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun) +(ci|install|i)( +-[\w=-]+( +('[^']*'|[\w@.][\w@/.*-]*))?)*$/;
const HOOKS = ['preinstall', 'install', 'postinstall', 'preprepare', 'prepare', 'postprepare'];
/** Scripts that only set up git's hooks, or check the package manager. */
const HARMLESS = /^(husky|simple-git-hooks|lefthook install|git config|npx( -y)? only-allow)( [\w ./-]*)?$/;

function mayRunHooks({ setup, root }: Checkout, folder: string): boolean {
  const { workspace } = setup;
  const roots = [folder, workspace?.root ?? root];
  // Without package tasks, the scripts of a workspace's packages have not been read.
  if (!workspace && roots.some((at) => manifestIn(at).workspaces ?? statOf(`${at}/pnpm-workspace.yaml`)))
    return true;
  return [...roots.map(manifestIn), ...(workspace?.packages.values() ?? [])]
    .flatMap(({ scripts }) => HOOKS.map((hook) => fieldsOf(scripts)[hook]))
    .some((script) => typeof script === 'string' && !HARMLESS.test(script));
}

export function scopeOf(checkout: Checkout, task: Task): Scope {
  const script = checkout.scriptOf(task).trim();
  if (task.cache || checkout.setup.observe === 'all' || !task.inputs || !PACKAGE_MANAGER.test(script))
    return 'all';
  return script.includes(' --ignore-scripts') || !mayRunHooks(checkout, checkout.of(task).folder)
    ? 'opens'
    : 'all';
}
