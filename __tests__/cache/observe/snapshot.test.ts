import { Snapshot } from '../../../src/cache/observe/snapshot';
import { plainTask } from '../../../src/graph/model';
import { Project } from '../../support/project';
import { checkoutOf } from '../checkout';

test('a nearby file that changes while it is hashed is left out, and casts no doubt on the task', async () => {
  const project = new Project({ busy: '1', quiet: '1' });
  const checkout = await checkoutOf(project);
  checkout.view.info(project.path('busy'));
  project.write({ busy: 'longer' });

  const { values } = await Snapshot.take(checkout, plainTask('a'), []);

  expect(['busy', 'quiet'].map((name) => values.has(project.path(name)))).toEqual([false, true]);
});
