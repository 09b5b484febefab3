import { scopeOf } from '../../../src/cache/observe/scope';
import { plainTask } from '../../../src/graph/model';
import { Project } from '../../support/project';
import { checkoutOf } from '../checkout';

test.each([
  ['opens', 'npm ci', {}],
  ['opens', "pnpm install --frozen-lockfile --filter '!docs'", { scripts: { prepare: 'husky' } }],
  ['opens', 'npm ci --ignore-scripts', { scripts: { prepare: 'tsc -b' } }],
  ['all', 'npm ci', { scripts: { prepare: 'tsc -b' } }],
  ['all', 'npm ci', { scripts: { prepare: 'husky && make' } }],
  ['all', 'npm ci', { workspaces: ['packages/*'] }],
  ['all', 'npm ci && make', {}],
  ['all', 'npm ci\nmake', {}],
  ['all', 'pnpm -r build', {}],
  ['all', 'uv sync', {}],
])('the scope is %s for %j with %j', async (scope, run, manifest) => {
  const checkout = await checkoutOf(new Project({ 'package.json': manifest }));
  expect(scopeOf(checkout, { ...plainTask('install'), run, inputs: ['lock'] })).toBe(scope);
});
