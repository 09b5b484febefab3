// The dependencies of the generated history. Each small tool reads the kinds of file that its model does.
import { computeFor } from './work.mjs';

/** Libraries that one package each depends on. */
export const LIBRARIES = ['library-a', 'library-b', 'library-c'];

const MODULES = 20;

const PRELUDE = `#!/usr/bin/env node
const fs = require('node:fs');
const path = require('node:path');
require('./index.js');
const read = (file) => fs.readFileSync(file, 'utf8');
const list = (folder) => fs.readdirSync(folder).sort().map((name) => path.resolve(folder, name));
const { dependencies } = JSON.parse(read('package.json'));
`;

/** Reads the root's configuration, the platform's types and those of the dependencies. */
const COMPILE = `const { banner } = JSON.parse(read('../../compiler.json'));
list('node_modules/platform-types/lib').forEach(read);
for (const name of Object.keys(dependencies)) read('node_modules/' + name + '/lib/types.txt');
fs.mkdirSync('lib', { recursive: true });
for (const file of list('src')) fs.writeFileSync('lib/' + path.basename(file), banner + read(file));
fs.writeFileSync('lib/types.txt', String(list('src').flatMap((file) => read(file).match(/exports\\.\\w+/g))));
`;

const BUNDLE = `for (const name of Object.keys(dependencies))
  fs.appendFileSync('lib/types.txt', list('node_modules/' + name + '/lib').map(read).join(''));
`;

const RUN_TESTS = `list('test').forEach((file) => require(file));\n`;

const FIND_ROOT = `fs.accessSync('../../pnpm-workspace.yaml');
JSON.parse(read('../../package.json'));
`;

const TOOLS = {
  /** As turbo: in the root's manifest, and loaded by no task. */
  'root-tool': {},
  /** As @types/node. */
  'platform-types': {},
  /** As tsc. */
  compiler: { script: COMPILE },
  /** As rollup. */
  bundler: { script: COMPILE + BUNDLE },
  /** As tsx. */
  loader: { script: RUN_TESTS },
  /** As vitest, which pnpm installs under a new path whenever one of its peers changes. */
  'test-runner': { script: FIND_ROOT + RUN_TESTS, peers: ['loader', 'platform-types'] },
  ...Object.fromEntries(LIBRARIES.map((name) => [name, {}])),
};

export const DEPENDENCIES = Object.keys(TOOLS);

/**
 * A dependency's files. Its code changes with every version, as well as its manifest.
 * @param work the CPU time in milliseconds that a tool uses, beyond starting Node and reading its files
 */
export function dependencyFiles(name, version, work) {
  const { script, peers = [] } = TOOLS[name];
  const modules = Array.from({ length: MODULES }, (_, n) => `lib/m${n}.js`);
  return {
    'package.json': {
      name,
      version,
      ...(script && { bin: { [name]: 'cli.js' } }),
      peerDependencies: Object.fromEntries(peers.map((peer) => [peer, '*'])),
    },
    ...Object.fromEntries(modules.map((file) => [file, `exports.id = '${name}@${version}/${file}';\n`])),
    'lib/types.txt': 'exports.size',
    'index.js': `exports.size = [${modules.map((file) => `require('./${file}')`)}].length;\n`,
    ...(script && { 'cli.js': `${PRELUDE}${script}${computeFor(work)}\n` }),
  };
}
