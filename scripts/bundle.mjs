// Builds dist/. With --check it only compares, and fails unless dist/ is exactly what it would build.
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { minifySync } from '@swc/core';
import ncc from '@vercel/ncc';

const { values } = parseArgs({ options: { check: { type: 'boolean' } } });

// Module ids are made from paths relative to the current folder.
process.chdir(path.join(import.meta.dirname, '..'));

/** Libraries that @actions/core imports but most runs never call. Each gets a file that is loaded on first use. */
const LOADED_ON_USE = {
  '@actions/http-client': './http-client.js',
  undici: './undici.js',
};

function mend(source) {
  // ncc spells import.meta.url with `require` and `__filename`. A module that declares those names itself
  // captures them and throws on load, as one in the Azure SDK under @actions/cache does.
  let text = source.replace(
    /\w+_require\("url"\)\.pathToFileURL\(\w+_filename\)/g,
    'require("url").pathToFileURL(__filename)',
  );
  for (const file of Object.values(LOADED_ON_USE)) {
    text = text.replaceAll(
      `require("${file}")`,
      (call) => `new Proxy({}, { get: (_, name) => ${call}[name] })`,
    );
  }
  return text;
}

/** Reading the source is a large part of a short run, and V8 reads short ASCII fastest. Names stay, for stack traces. */
const minify = (source) =>
  minifySync(source, {
    compress: false,
    mangle: { keep_classnames: true, keep_fnames: true },
    format: { asciiOnly: true },
  }).code;

/** One entry's files, as text by path. */
async function bundle(entry, main, license) {
  const { code, assets } = await ncc(entry, {
    cache: false,
    esm: false,
    externals: LOADED_ON_USE,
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
  for (const name of ['action', 'cli'])
    add(name, await bundle(path.resolve('src', name, 'main.ts'), 'index.js', 'licenses.txt'));
  for (const [library, file] of Object.entries(LOADED_ON_USE)) {
    // Not its real path, if node_modules is a link: ncc looks for our tsconfig.json above the entry.
    const inside = path.relative(
      fs.realpathSync('node_modules'),
      fileURLToPath(import.meta.resolve(library)),
    );
    const entry = path.resolve('node_modules', inside);
    add('action', await bundle(entry, file, file.replace(/js$/, 'licenses.txt')));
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
