// Starting graphs for Go, Rust and Python. Each is undefined if the project is not in that language.
import path from 'node:path';
import { globSync } from 'tinyglobby';
import { readText } from '../../system/files';
import { INSTALL, type Starter, type StarterTask } from './starter';

export function goStarter(root: string): Starter | undefined {
  const work = readText(path.join(root, 'go.work'))?.replace(/\/\/.*/g, '');
  if (work === undefined && !has(root, 'go.mod')) return undefined;
  const uses = [...(work ?? '').matchAll(/^\s*use\s*(?:\(([^)]*)\)|(\S+))/gm)].flatMap(
    ([, block, one]) => (block ?? one)?.match(/[^\s"]+/g) ?? [],
  );
  const folders = uses.map((folder) => path.posix.join(folder, '/'));
  const eachModule = folders.length > 0 && { 'for-each': folders, 'working-directory': '$MATRIX_PATH' };
  const starter = withInstall('go mod download', [
    work === undefined ? 'go.{mod,sum}' : '**/go.{mod,sum,work}',
  ]);
  const checks = {
    vet: 'go vet ./...',
    test: 'go test ./...',
    ...(has(root, '.golangci.*') && { lint: 'golangci-lint run --allow-parallel-runners' }),
  };
  for (const [id, run] of Object.entries(checks)) {
    // golangci-lint does not come with Go.
    starter.tasks.set(id, { ...eachModule, ...check(run), 'on-demand': id === 'lint' });
  }
  return starter;
}

export function rustStarter(root: string): Starter | undefined {
  if (!has(root, 'Cargo.toml')) return undefined;
  const locked = has(root, 'Cargo.lock');
  const starter = locked
    ? withInstall('cargo fetch --locked', ['Cargo.lock'])
    : withInstall('cargo fetch', ['**/Cargo.toml']);
  // With a target folder each, the tasks neither wait for Cargo's lock nor write the same files.
  const compiling = (command: string): StarterTask => ({
    ...check(`cargo ${command} --workspace --target-dir target/${command}`),
    outputs: [`target/${command}/**`],
  });
  const workflows = readWorkflows(root);
  const usesRustfmt = has(root, '{,.}rustfmt.toml') || /cargo( \+\S+)? fmt/.test(workflows);
  starter.tasks.set('test', compiling('test'));
  starter.tasks.set('clippy', { ...compiling('clippy'), 'on-demand': !workflows.includes('clippy') });
  starter.tasks.set('fmt', { ...check('cargo fmt --all --check'), 'on-demand': !usesRustfmt });
  return starter;
}

const PYTHON_MANAGERS = [
  { lockfile: 'uv.lock', install: 'uv sync --locked --all-packages', prefix: 'uv run --no-sync ' },
  { lockfile: 'poetry.lock', install: 'poetry install', prefix: 'poetry run ' },
  { lockfile: 'pdm.lock', install: 'pdm sync', prefix: 'pdm run ' },
];

export function pythonStarter(root: string): Starter | undefined {
  const project = readText(path.join(root, 'pyproject.toml'));
  if (project === undefined) return undefined;
  const manager = PYTHON_MANAGERS.find(({ lockfile }) => has(root, lockfile));
  const starter: Starter = manager
    ? withInstall(manager.install, [manager.lockfile, 'pyproject.toml'])
    : {
        tasks: new Map(),
        notes: [
          'There is no lockfile of uv, Poetry or PDM, so install the Python project and its tools before the run.',
        ],
      };
  const uses = (tool: string, files: string): boolean =>
    project.includes(`[tool.${tool}`) || has(root, files);
  const mypySettings = /^\[tool\.mypy\][^]*?(?=^\[|(?![^]))/m.exec(project)?.[0] ?? '';
  const checks = {
    test:
      /\bpytest\b/.test(project) || has(root, '{pytest.ini,{,tests/}conftest.py}')
        ? 'pytest'
        : has(root, '{,tests/}test*.py') &&
          `unittest discover${has(root, 'tests/test*.py') ? ' -s tests' : ''}`,
    lint: uses('ruff', '{,.}ruff.toml') ? 'ruff check .' : uses('flake8', '.flake8') && 'flake8',
    format: project.includes('[tool.black')
      ? 'black --check .'
      : project.includes('[tool.ruff.format') && 'ruff format --check .',
    mypy: uses('mypy', '{,.}mypy.ini') && (/^(files|packages) *=/m.test(mypySettings) ? 'mypy' : 'mypy .'),
    pyright: uses('pyright', 'pyrightconfig.json') && 'pyright',
  };
  for (const [id, command] of Object.entries(checks)) {
    if (!command) continue;
    starter.tasks.set(
      id,
      manager ? check(`${manager.prefix}python -m ${command}`) : { run: `python -m ${command}`, cache: true },
    );
  }
  return starter;
}

function withInstall(run: string, inputs: string[]): Starter {
  return { tasks: new Map([[INSTALL, { run, inputs }]]), notes: [] };
}

function check(run: string): StarterTask {
  return { run, needs: [INSTALL], cache: true };
}

function has(root: string, glob: string): boolean {
  return globSync(glob, { cwd: root, dot: true }).length > 0;
}

/** The text of them all. */
export function readWorkflows(root: string): string {
  return globSync('.github/workflows/*.{yml,yaml}', { cwd: root, absolute: true })
    .map((file) => readText(file))
    .join('\n');
}
