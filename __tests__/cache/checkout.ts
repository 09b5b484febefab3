import { Checkout } from '../../src/cache/checkout';
import { temporaryFolder } from '../support/project';

/** The cache's view of a project, for a run with no tasks. */
export function checkoutOf(project) {
  const folders = {
    root: project.dir,
    stateDirectory: project.path('.dagrun'),
    temporaryFolder: temporaryFolder(),
  };
  const setup = { ...folders, tasks: [], unselected: [], installs: [], env: {}, runId: 'run' };
  return Checkout.open(setup, false, new AbortController().signal);
}
