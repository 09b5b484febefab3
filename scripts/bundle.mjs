// Builds dist/. With --check it only compares, and fails unless dist/ is exactly what it would build.
import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import ncc from '@vercel/ncc';

const { values } = parseArgs({ options: { check: { type: 'boolean' } } });

// Module ids are made from paths relative to the current folder.
process.chdir(path.join(import.meta.dirname, '..'));

const MENDS = [
  // Git would change a library's CRLF on commit, and a clone would then differ from the build.
  [/\r\n/g, '\n'],
  // ncc spells import.meta.url with `require` and `__filename`. A module that declares those names itself
  // captures them and throws on load, as one in the Azure SDK under @actions/cache does.
  [/\w+_require\("url"\)\.pathToFileURL\(\w+_filename\)/g, 'require("url").pathToFileURL(__filename)'],
  // @actions/core loads undici, which only a request through a proxy uses. Load it at that point instead.
  [/^var undici = (\w+\(\d+\));$/gm, 'var undici = new Proxy({}, { get: (_, name) => $1[name] });'],
];

const mend = (source) => MENDS.reduce((text, [pattern, better]) => text.replace(pattern, better), source);

/** The bundle's files, as text by path. */
async function build() {
  const files = new Map();
  for (const name of ['action', 'cli']) {
    const { code, assets } = await ncc(path.resolve('src', name, 'main.ts'), {
      cache: false,
      // ncc would take a path such as `path.resolve('package.json')` for an asset of ours, and copy it.
      filterAssetBase: path.resolve('no-assets'),
      license: 'licenses.txt',
      quiet: true,
      target: 'es2022',
      transpileOnly: true,
    });
    for (const [file, { source }] of Object.entries({ ...assets, 'index.js': { source: code } })) {
      files.set(path.join('dist', name, file), mend(source.toString()));
    }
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
