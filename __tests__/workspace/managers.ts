// The real package managers, and a small registry for them to install from.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { CLEAN_ENV, Project, start, temporaryFolder } from '../support/project';

/** Installs them once for each lockfile. The rename keeps test files that start together apart. */
function installManagers() {
  const source = path.join(__dirname, 'managers');
  const hash = createHash('sha256').update(fs.readFileSync(path.join(source, 'package-lock.json')));
  const target = path.join(source, 'node_modules', hash.digest('hex').slice(0, 12));
  if (!fs.existsSync(target)) {
    const cwd = `${target}-${process.pid}`;
    for (const file of ['package.json', 'package-lock.json'])
      fs.cpSync(path.join(source, file), path.join(cwd, file));
    execFileSync('npm', ['ci', '--prefix', cwd, '--ignore-scripts', '--no-bin-links'], {
      cwd,
      stdio: 'pipe',
    });
    // Puts each one's program for this platform in place.
    for (const name of ['pnpm', 'bun'])
      execFileSync(process.execPath, ['install.js'], {
        cwd: path.join(cwd, 'node_modules', name),
        env: CLEAN_ENV,
      });
    try {
      fs.renameSync(cwd, target);
    } catch (error) {
      if (!fs.existsSync(target)) throw error;
      fs.rmSync(cwd, { recursive: true });
    }
  }
  return path.join(target, 'node_modules');
}

const modules = installManagers();

export const MANAGERS = {
  npm: { program: 'npm' },
  'pnpm 10': { program: 'pnpm', file: 'pnpm-10/bin/pnpm.cjs' },
  'pnpm 12': { program: 'pnpm', file: 'pnpm/pnpm' },
  'Yarn 1': { program: 'yarn', file: 'yarn/bin/yarn.js' },
  'Yarn 4': { program: 'yarn', file: '@yarnpkg/cli-dist/bin/yarn.js' },
  Bun: { program: 'bun', file: 'bun/bin/bun.exe' },
};

let registry;
const server = http.createServer();

/** The registry has version 1.0.0 of each. */
const PUBLISHED = ['lib', 'beta', 'forced', 'late', 'one', 'pinned'];

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  registry = `http://127.0.0.1:${server.address().port}`;
  const answers = new Map();
  for (const name of PUBLISHED) {
    const manifest = { name, version: '1.0.0', bin: { [`${name}-tool`]: 'tool.js' } };
    const source = new Project({
      'package/package.json': manifest,
      'package/tool.js': `#!/usr/bin/env node\nconsole.log("${name}-tool ran");\n`,
    });
    execFileSync('tar', ['-czf', 'all.tgz', 'package'], { cwd: source.dir });
    const tarball = fs.readFileSync(source.path('all.tgz'));
    const address = `/${name}/-/${name}-1.0.0.tgz`;
    const dist = { tarball: registry + address, shasum: createHash('sha1').update(tarball).digest('hex') };
    const listing = {
      name,
      'dist-tags': { latest: '1.0.0' },
      time: { '1.0.0': '2020-01-01T00:00:00Z' },
      versions: { '1.0.0': { ...manifest, dist } },
    };
    answers.set(address, tarball).set(`/${name}`, JSON.stringify(listing));
  }
  server.on('request', ({ url }, response) => {
    if (!url.endsWith('.tgz')) response.setHeader('content-type', 'application/json');
    response.writeHead(answers.has(url) ? 200 : 404).end(answers.get(url) ?? '{}');
  });
});
afterAll(() => server.close());

/** A workspace for one of the MANAGERS, with a home folder of its own and that manager on PATH. */
export class ManagedProject extends Project {
  /**
   * @param options.root more fields for the root manifest
   * @param options.config more lines for pnpm-workspace.yaml or .yarnrc.yml
   */
  constructor(
    manager,
    files,
    { patterns = ['packages/*'], root = {}, config = '', linker = 'node-modules' } = {},
  ) {
    const { program, file } = MANAGERS[manager];
    super({
      'package.json': {
        name: 'root',
        private: true,
        ...(program !== 'pnpm' && { workspaces: patterns }),
        ...(program === 'bun' && { packageManager: 'bun' }),
        ...root,
      },
      ...(program === 'pnpm' && {
        'pnpm-workspace.yaml': `packages: ${JSON.stringify(patterns)}\n${config}`,
      }),
      ...(program === 'yarn' && { 'yarn.lock': '' }),
      ...(manager === 'Yarn 4' && { '.yarnrc.yml': `nodeLinker: ${linker}\n${config}` }),
      ...files,
    });
    const home = temporaryFolder();
    if (file) fs.symlinkSync(path.join(modules, file), path.join(home, program));
    this.program = program;
    this.env = {
      HOME: home,
      PATH: `${home}${path.delimiter}${CLEAN_ENV.PATH}`,
      npm_config_registry: registry,
      npm_config_audit: 'false',
      npm_config_update_notifier: 'false',
      // Most of a package manager's time goes on compiling itself.
      NODE_COMPILE_CACHE: path.join(modules, '.compile-cache'),
      DO_NOT_TRACK: '1',
      pnpm_config_registry: registry,
      pnpm_config_update_notifier: 'false',
      ...(manager === 'Yarn 1' && { YARN_REGISTRY: registry, YARN_DISABLE_SELF_UPDATE_CHECK: 'true' }),
      ...(manager === 'Yarn 4' && {
        YARN_NPM_REGISTRY_SERVER: registry,
        YARN_UNSAFE_HTTP_WHITELIST: '127.0.0.1',
        YARN_ENABLE_TELEMETRY: '0',
      }),
    };
  }

  manage(args, folder = '.') {
    return start([this.program, ...args], { cwd: this.path(folder), env: this.env }).done;
  }

  async install() {
    const { code, stdout, stderr } = await this.manage(['install']);
    if (code !== 0) throw new Error(`${this.program} install failed:\n${stdout}${stderr}`);
  }
}
