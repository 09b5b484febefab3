import fs from 'node:fs';
import path from 'node:path';
import { parse } from 'yaml';
import { taskVariables } from '../../src/action/variables';
import { Project, ROOT } from '../support/project';

test("every input of action.yml is removed, and the user's own variables stay", () => {
  const { inputs } = parse(fs.readFileSync(path.join(ROOT, 'action.yml'), 'utf8'));
  const given = Object.fromEntries(Object.keys(inputs).map((name) => [`INPUT_${name.toUpperCase()}`, 'x']));
  const own = { INPUT_VERSION: '1', STATE_BUCKET: 'b', ACTIONS_ID_TOKEN_REQUEST_URL: 'u' };
  expect(taskVariables({ ...given, ...own })).toEqual({ env: own, withheld: {} });
});

test("only a task that asks gets the runner's cache credentials, and the token stays out of the report", async () => {
  const project = new Project(`
    plain: env > plain; cat /proc/$$/environ >> plain || true
    asks:
      env:
        ACTIONS_RUNTIME_TOKEN: { from: env.ACTIONS_RUNTIME_TOKEN }
        ACTIONS_RUNTIME_URL: { from: env.ACTIONS_RUNTIME_URL }
      run: echo "$ACTIONS_RUNTIME_TOKEN $ACTIONS_RUNTIME_URL" | tee asks "$GITHUB_STEP_SUMMARY"
    after: { needs: asks, run: env > after }`);
  const env = { ACTIONS_RUNTIME_TOKEN: 'hush-hush', ACTIONS_RUNTIME_URL: 'address' };
  const { summary } = await project.action({ token: 'hush-too' }, { env });
  expect(project.read('asks')).toBe('hush-hush address\n');
  expect(project.read('plain') + project.read('after')).not.toMatch(/hush|ACTIONS_RUNTIME|INPUT_/);
  expect([summary.includes('address'), summary.includes('hush')]).toEqual([true, false]);
});
