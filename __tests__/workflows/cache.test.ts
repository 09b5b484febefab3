import { Project, temporaryFolder } from '../support/project';
import { runWorkflow, testWithAct, workflowOf } from './act';

const TASKS = `
install: { run: 'echo install''''ing; npm install --offline --no-package-lock', inputs: '**/package.json', on-demand: true }
build: { packages: '*', needs: [install, ^build], outputs: dist/**, cache: true }
test: { packages: '*', needs: build, cache: true }
`;

function packageFiles(name, source, dependencies = {}) {
  const scripts = { build: 'mkdir -p dist && node build.js > dist/text', test: 'test -s dist/text' };
  return {
    [`packages/${name}/package.json`]: { name, version: '1.0.0', scripts, dependencies },
    [`packages/${name}/build.js`]: `console.log(${source});`,
  };
}

testWithAct('a second job on a fresh checkout hits everything, and never installs', async () => {
  const project = new Project({
    '.gitignore': 'node_modules\ndist\n',
    'package.json': { private: true, workspaces: ['packages/*'] },
    ...packageFiles('lib', '"from lib"'),
    ...packageFiles('app', 'require("fs").readFileSync(require.resolve("lib/dist/text"), "utf8")', {
      lib: '*',
    }),
  });
  const workflow = workflowOf(
    { id: 'dagrun', uses: 'OWNER/dagrun@v1', with: { tasks: TASKS } },
    { id: 'built', run: 'cat packages/app/dist/text' },
    { id: 'report', run: 'cat "$REPORT"', env: { REPORT: '${{ steps.dagrun.outputs.report }}' } },
  );
  const cache = temporaryFolder();
  const job = async () => {
    const { code, transcript, step } = await runWorkflow(project, workflow, { cache });
    expect({ code, transcript }).toMatchObject({ code: 0 });
    expect(step('built').log).toContain('from lib');
    const tasks = JSON.parse(step('report').log).tasks.filter(({ id }) => id.includes('#'));
    return {
      installed: step('dagrun').log.includes('installing'),
      misses: tasks
        .filter(({ status }) => status !== 'cached')
        .map(({ id, cache }) => `${id}: ${cache.miss}`),
    };
  };

  expect(await job()).toMatchObject({ installed: true, misses: { length: 4 } });
  expect(await job()).toEqual({ installed: false, misses: [] });
  project.write({ 'packages/app/notes.md': '' });
  expect(await job()).toEqual({
    installed: true,
    misses: ['app#build: packages/app/notes.md is new', 'app#test: packages/app/notes.md is new'],
  });
});
