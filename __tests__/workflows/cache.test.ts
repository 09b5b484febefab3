import { execFileSync } from 'node:child_process';
import { CLEAN_ENV, Project, temporaryFolder } from '../support/project';
import { installed, testWith } from '../support/tools';
import { actWorks, runWorkflow, workflowOf } from './act';

const TASKS = `
install: { run: 'echo install''''ing; npm ci --offline --no-audit', on-demand: true }
build: { packages: '*', needs: [install, ^build], cache: true }
test: { packages: '*', needs: build, cache: true }
`;

function packageFiles(name, source, dependencies = {}) {
  const scripts = { build: 'mkdir -p dist && node build.js > dist/text', test: 'grep -q from dist/text' };
  return {
    [`packages/${name}/package.json`]: { name, version: '1.0.0', scripts, dependencies },
    [`packages/${name}/build.js`]: `console.log(${source});`,
  };
}

/** Puts a version of the package `tool` in the project, and in its lockfile. */
function useTool(project, version) {
  const source = new Project({
    'package/package.json': { name: 'tool', version },
    'package/index.js': `module.exports = "tool ${version}";`,
  });
  const archive = project.path(`tool-${version}.tgz`);
  execFileSync('tar', ['-czf', archive, 'package'], { cwd: source.dir });
  const flags = ['--package-lock-only', '--offline', '--no-audit', `--cache=${temporaryFolder()}`];
  execFileSync('npm', ['install', ...flags, archive], { cwd: project.dir, env: CLEAN_ENV });
}

testWith('act, a network namespace and strace', () => actWorks() && installed('strace'))(
  'a job on another image and path never installs, and a new lockfile reruns only the readers',
  async () => {
    const project = new Project({
      '.gitignore': 'node_modules\ndist\n',
      'package.json': { name: 'root', private: true, workspaces: ['packages/*'] },
      ...packageFiles('lib', '"from lib"'),
      ...packageFiles(
        'app',
        'require("tool"), require("fs").readFileSync(require.resolve("lib/dist/text"), "utf8")',
        { lib: '*' },
      ),
    });
    const workflow = workflowOf(
      { id: 'dagrun', uses: 'OWNER/dagrun@v1', with: { tasks: TASKS } },
      { id: 'built', run: 'cat packages/app/dist/text' },
      { id: 'report', run: 'cat "$REPORT"', env: { REPORT: '${{ steps.dagrun.outputs.report }}' } },
    );
    const cache = temporaryFolder();
    const job = async (image) => {
      const args = [`--env=ImageVersion=${image}`, `--env=GRADLE_HOME=/usr/share/gradle-${image}`];
      const { code, transcript, step } = await runWorkflow(project, workflow, { cache, args });
      expect({ code, transcript }).toMatchObject({ code: 0 });
      const tasks = JSON.parse(step('report').log).tasks.filter(({ id }) => id.includes('#'));
      return {
        built: step('built').log.trim(),
        installed: step('dagrun').log.includes('installing'),
        misses: tasks
          .filter(({ status }) => status !== 'cached')
          .map(({ id, cache }) => `${id}: ${cache.miss}`),
      };
    };

    useTool(project, '1.0.0');
    expect(await job(1)).toMatchObject({ installed: true, misses: { length: 4 } });
    expect(await job(2)).toEqual({ built: 'tool 1.0.0 from lib', installed: false, misses: [] });
    useTool(project, '2.0.0');
    expect(await job(2)).toEqual({
      built: 'tool 2.0.0 from lib',
      installed: true,
      misses: [expect.stringMatching(/^app#build: tool changed/), 'app#test: packages/app/dist/text changed'],
    });
  },
);
