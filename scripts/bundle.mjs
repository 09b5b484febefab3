// Builds dist/. With --check it only compares, and fails unless dist/ is exactly what it would build.
import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { minifySync } from '@swc/core';
import ncc from '@vercel/ncc';

const { values } = parseArgs({ options: { check: { type: 'boolean' } } });

// Module ids are made from paths relative to the current folder.
process.chdir(path.join(import.meta.dirname, '..'));
// Selects yaml's ES build. Its Node build loads slower, asks process.env about every token, and prints them all if
// LOG_STREAM is set. This cannot be in tsconfig.json, because only the Node build has types.
// It also selects fdir's CommonJS build, since the other loads whichever picomatch is installed above dist/.
process.env.TS_NODE_PROJECT = path.resolve('scripts/bundle-paths.json');

/**
 * What @actions/core imports but most runs never call: where each is found, by the name that it is imported by.
 * Each gets a file that is loaded on first use.
 */
const LOADED_ON_USE = {
  '@actions/exec': '@actions/exec/lib/exec.js',
  '@actions/http-client': '@actions/http-client/lib/index.js',
  './summary.js': '@actions/core/lib/summary.js',
  undici: 'undici/index.js',
};
const fileOf = (request) => `./${path.basename(request, '.js')}.js`;
const EXTERNALS = Object.fromEntries(Object.keys(LOADED_ON_USE).map((request) => [request, fileOf(request)]));

function mend(source) {
  // ncc spells import.meta.url with `require` and `__filename`. A module that declares those names itself
  // captures them and throws on load, as one in the Azure SDK under @actions/cache does.
  let text = source.replace(
    /\w+_require\("url"\)\.pathToFileURL\(\w+_filename\)/g,
    'require("url").pathToFileURL(__filename)',
  );
  for (const file of Object.values(EXTERNALS)) {
    text = text.replaceAll(
      `require("${file}")`,
      (call) => `new Proxy({}, { get: (_, name) => ${call}[name] })`,
    );
  }
  return text;
}

/**
 * V8 skims a function that is not in brackets, and reads it again when it is called. Those that wrap the bundle and
 * its modules all run at once, so they get brackets, behind a name that keeps the minifier from dropping them.
 */
const EAGER = '__eager__';
const markWrappers = (source) =>
  source.replace(/^(\/\*+\/ )\((\([\w, ]*\)) => \{/gm, `$1${EAGER}(function $2 {`);

/** Reading the source is a large part of a short run, and V8 reads short ASCII fastest. Names stay, for stack traces. */
function minify(source) {
  const names = { keep_classnames: true, keep_fnames: true };
  const options = { compress: names, mangle: names, format: { asciiOnly: true } };
  return minifySync(markWrappers(source), options).code.replaceAll(EAGER, '');
}

/** One entry's files, as text by path. */
async function bundle(entry, main, license, externals) {
  const { code, assets } = await ncc(entry, {
    cache: false,
    esm: false,
    externals,
    // ncc would take a path such as `path.resolve('package.json')` for an asset of ours, and copy it.
    filterAssetBase: path.resolve('no-assets'),
    license,
    quiet: true,
    target: 'es2022',
    transpileOnly: true,
  });
  return Object.entries({ ...assets, [main]: { source: code } }).map(([file, { source }]) => {
    // Git would change a library's CRLF on commit, and a clone would then differ from the build.
    const text = source.toString().replaceAll('\r\n', '\n');
    return [file, file.endsWith('.js') ? minify(mend(text)) : text];
  });
}

async function build() {
  const files = new Map();
  const add = (name, bundled) =>
    bundled.forEach(([file, text]) => files.set(path.join('dist', name, file), text));
  add('cli', await bundle(path.resolve('src/cli/main.ts'), 'index.js', 'licenses.txt', {}));
  add('action', await bundle(path.resolve('src/action/main.ts'), 'index.js', 'licenses.txt', EXTERNALS));
  // ncc finds no licence beside yaml's ES build.
  for (const name of ['cli', 'action'])
    add(name, [['yaml.licenses.txt', fs.readFileSync('node_modules/yaml/LICENSE', 'utf8')]]);
  for (const [request, entry] of Object.entries(LOADED_ON_USE)) {
    const file = fileOf(request);
    add(
      'action',
      await bundle(path.resolve('node_modules', entry), file, file.replace(/js$/, 'licenses.txt'), EXTERNALS),
    );
  }
  return files;
}

const isProgram = (text) => text.startsWith('#!');

function write(files) {
  fs.rmSync('dist', { recursive: true, force: true });
  for (const [file, text] of files) {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text, { mode: isProgram(text) ? 0o755 : 0o644 });
  }
}

function difference(file, text) {
  if (text === undefined) return 'extra';
  if (!fs.existsSync(file)) return 'missing';
  if (fs.readFileSync(file, 'utf8') !== text) return 'stale';
  const executable = process.platform === 'win32' || fs.statSync(file).mode & 0o100;
  return isProgram(text) && !executable ? 'not executable' : undefined;
}

function check(files) {
  const present = (fs.existsSync('dist') ? fs.readdirSync('dist', { recursive: true }) : [])
    .map((name) => path.join('dist', name))
    .filter((file) => !fs.lstatSync(file).isDirectory());
  for (const file of new Set([...files.keys(), ...present])) {
    const problem = difference(file, files.get(file));
    if (!problem) continue;
    console.error(`${file} is ${problem}.`);
    process.exitCode = 1;
  }
  if (process.exitCode) console.error('Run `npm run bundle` and commit dist/.');
}

const files = await build();
if (values.check) check(files);
else write(files);
