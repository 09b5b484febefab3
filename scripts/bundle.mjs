// Builds dist/. With --check it only compares, and fails unless dist/ is exactly what it would build.
import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { minifySync } from '@swc/core';
import ncc from '@vercel/ncc';

const { values } = parseArgs({ options: { check: { type: 'boolean' } } });

// Module ids are made from paths relative to the current folder.
process.chdir(path.join(import.meta.dirname, '..'));
// This file picks other builds of three libraries. It cannot be part of tsconfig.json, because they have no types.
// - yaml's Node build prints every token if the variable LOG_STREAM is set, so we take its ES build.
// - fdir's ES build loads whichever picomatch is installed above dist/, so we take its CommonJS build.
// - undici is loaded only when it is used. lazy-undici.cjs says why.
const PATHS = path.resolve('scripts/bundle-paths.json');
process.env.TS_NODE_PROJECT = PATHS;
for (const file of Object.values(JSON.parse(fs.readFileSync(PATHS, 'utf8')).compilerOptions.paths).flat()) {
  if (!fs.existsSync(path.join('scripts', file))) throw new Error(`${PATHS} names ${file}, which is gone.`);
}

/** Names are kept, for stack traces. */
function minify(source) {
  const names = { keep_classnames: true, keep_fnames: true };
  return minifySync(source, { compress: names, mangle: names }).code;
}

/** The folders of the libraries that have code in a bundle. */
function packagesIn({ compilation }) {
  const folders = [...compilation.modules]
    .filter((module) => compilation.chunkGraph.getNumberOfModuleChunks(module) > 0)
    .flatMap((module) => module.modules ?? [module])
    .map(({ resource }) => path.relative('.', resource ?? '.').replaceAll(path.sep, '/'))
    .flatMap((file) => /node_modules\/(?:.*\/node_modules\/)?(?:@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []);
  return [...new Set(folders)].sort();
}

/** ncc can write such a file, but only with the libraries of one chunk. */
function licencesOf(packages) {
  const notices = packages.map((folder) => {
    const { name, license } = JSON.parse(fs.readFileSync(`${folder}/package.json`, 'utf8'));
    const file = fs.readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
    return `${name}\n${license}\n${file ? fs.readFileSync(`${folder}/${file}`, 'utf8').trim() : ''}\n`;
  });
  return [...new Set(notices)].join('\n\n');
}

/** The files of dist/NAME, as pairs of path and text. */
async function bundle(name, folder = name) {
  const { code, assets, stats } = await ncc(path.resolve('src', folder, 'main.ts'), {
    cache: false,
    esm: false,
    // ncc would take a path such as `path.resolve('package.json')` for an asset of ours, and copy it.
    filterAssetBase: path.resolve('no-assets'),
    quiet: true,
    target: 'es2024',
    transpileOnly: true,
  });
  const sources = Object.entries({
    ...assets,
    'index.js': { source: code },
    'licenses.txt': { source: licencesOf(packagesIn(stats)) },
  });
  // Git would change a library's CRLF on commit, and a clone would then differ from the build.
  const files = new Map(
    sources.map(([file, { source }]) => [file, source.toString().replaceAll('\r\n', '\n')]),
  );
  return [...files].map(([file, text]) => [
    path.join('dist', name, file),
    file.endsWith('.js') ? minify(text) : text,
  ]);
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

const files = new Map([
  ...(await bundle('cli')),
  ...(await bundle('action')),
  ...(await bundle('cache', 'cache/thread')),
  ...(await bundle('transfers', 'github/cache')),
]);
if (values.check) check(files);
else write(files);
