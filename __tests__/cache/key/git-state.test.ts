import { execFileSync } from 'node:child_process';
import { commitAll } from '../../support/commit';
import { Project } from '../../support/project';
import { Checkout } from '../observe/support';

test.each(['auto', 'false'])('a new tag of a submodule is a miss, with `observe: %s`', async (observe) => {
  const library = new Project({ file: '' });
  commitAll(library.dir);
  const checkout = Checkout.of('git -C vendor describe --tags --always');
  const git = (...args) => execFileSync('git', args, { cwd: checkout.dir, stdio: 'pipe' });
  git('-c', 'protocol.file.allow=always', 'submodule', 'add', library.dir, 'vendor');
  commitAll(checkout.dir);
  const run = () => checkout.run(['--observe', observe]);

  await run();
  expect((await run()).tasks.task.status).toBe('cached');
  git('-C', 'vendor', 'tag', '--no-sign', 'v2');
  expect((await run()).stdout).toMatch(/^v2$/m);
});
