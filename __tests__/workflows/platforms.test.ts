import fs from 'node:fs';
import path from 'node:path';
import { Project, ROOT } from '../support/project';
import { installed, testWith } from '../support/tools';
import { actWorks, runWorkflow } from './act';

const read = (file) => fs.readFileSync(path.join(ROOT, file), 'utf8');
const testWithShells = testWith(
  'act, jq, pwsh and python',
  () => actWorks() && ['jq', 'pwsh', 'python'].every(installed),
);

testWithShells('the Linux leg of the platforms workflow passes', async () => {
  const project = new Project({ 'examples/service.yml': read('examples/service.yml') });

  const run = await runWorkflow(project, read('.github/workflows/platforms.yml'), {
    args: ['--matrix=os:ubuntu-latest'],
  });

  expect(run).toMatchObject({ code: 0, jobs: { action: 'success' } });
  expect(run.step('shells').outputs.result).toBe('success');
});
