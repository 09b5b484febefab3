import { installedPackage } from '../../../src/workspace/scripts/environment';
import { Project } from '../../support/project';

test.each([
  ['npm', 'npm.cmd', 'bin/npm-cli.js'],
  ['pnpm', 'node_modules/.bin/pnpm.cmd', 'bin/pnpm.cjs'],
])('the script and the version of %s are found behind the Windows shim %s', (manager, shim, script) => {
  const manifest = { name: manager, version: '10.1.0', bin: { [manager]: script } };
  const project = new Project({ [shim]: '', [`node_modules/${manager}/package.json`]: manifest });
  expect(installedPackage({ manager }, project.path(shim))).toEqual({
    version: '10.1.0',
    script: project.path(`node_modules/${manager}/${script}`),
  });
});
