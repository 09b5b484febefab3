// Real tools, with nothing but `cache: true`.
import fs from 'node:fs';
import path from 'node:path';
import { CLEAN_ENV, ROOT } from '../../support/project';
import { FIRST } from '../support';
import { Checkout, observedWith } from './support';

const OWN = path.join(ROOT, 'node_modules/.bin');

const typescript = {
  run: 'tsc',
  files: {
    'tsconfig.json': {
      compilerOptions: { outDir: 'dist', rootDir: 'src', lib: ['es5'], types: [], skipLibCheck: true },
      files: ['src/main.ts'],
    },
    'src/main.ts': 'export { word } from "./word";',
    'src/word.ts': 'export const word = "old";',
    'src/unused.ts': '',
  },
  unread: { 'src/unused.ts': 'export {};' },
  read: ['src/word.ts', 'export const word = "new";'],
  output: 'dist/word.js',
};

/** `unread` are changes that must not matter, and `read` is one that must. It turns "old" into "new" in `output`. */
const TOOLS = {
  'TypeScript 6': { ...typescript, run: 'tsc6', program: `${OWN}/tsc6` },
  'TypeScript 7': { ...typescript, program: `${OWN}/tsc` },
  esbuild: {
    program: `${OWN}/esbuild`,
    run: 'esbuild src/main.ts --bundle --outdir=dist',
    files: typescript.files,
    unread: typescript.unread,
    read: typescript.read,
    output: 'dist/main.js',
  },
  jest: {
    program: `${OWN}/jest`,
    run: 'jest',
    files: {
      'package.json': { jest: { roots: ['src'], transform: {} } },
      'src/word.test.js': 'test("word", () => expect(require("./word")).toHaveLength(3));',
      'src/word.js': 'module.exports = "old";',
      'unused.js': '',
    },
    unread: { 'unused.js': 'more' },
    read: ['src/word.js', 'module.exports = "new";'],
  },
  ESLint: {
    program: `${OWN}/eslint`,
    run: 'eslint src',
    files: {
      'eslint.config.js': 'module.exports = [{ rules: { "no-undef": "error" } }];',
      'src/word.js': 'export const word = "old";',
      'src/word.css': '',
    },
    unread: { 'src/word.css': 'a {}' },
    read: ['src/word.js', 'export const word = "new";'],
  },
  'make with cc': {
    program: 'make',
    also: ['cc'],
    run: 'make',
    files: {
      Makefile: 'dist/main: main.c word.h\n\tmkdir -p dist\n\tcc -o $@ main.c\n',
      'main.c': '#include <stdio.h>\n#include "word.h"\nint main(void) { puts(WORD); }\n',
      'word.h': '#define WORD "the old word"\n',
      'unused.h': '',
    },
    unread: { 'unused.h': '#define UNUSED\n' },
    read: ['word.h', '#define WORD "the new word"\n'],
    output: 'dist/main',
  },
  pytest: {
    program: 'pytest',
    run: 'PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest',
    files: {
      '.gitignore': '__pycache__\n',
      'pytest.ini': '[pytest]\npythonpath = src\ntestpaths = tests\n',
      'tests/test_word.py': 'from word import WORD\ndef test_word(): assert WORD\n',
      'src/word.py': 'WORD = "old"\n',
      'src/unused.py': '',
    },
    unread: { 'src/unused.py': 'UNUSED = 1\n' },
    read: ['src/word.py', 'WORD = "newer"\n'],
  },
  'go build': {
    program: 'go',
    // Without these flags, Go writes the checkout's path and commit into the program.
    run: 'go build -trimpath -buildvcs=false -o dist/main ./cmd',
    files: {
      'go.mod': 'module example\n',
      'cmd/main.go': 'package main\nimport "example/word"\nfunc main() { println(word.Word) }\n',
      'word/word.go': 'package word\nconst Word = "the old word"\n',
      'unused/unused.go': 'package unused\n',
    },
    unread: { 'unused/unused.go': 'package unused\nconst Unused = 1\n' },
    read: ['word/word.go', 'package word\nconst Word = "the new word"\n'],
    output: 'dist/main',
  },
};

for (const [name, { program, also = [], run, files, unread, read, output }] of Object.entries(TOOLS)) {
  observedWith(program, ...also)(`${name} runs again only for what it read`, async () => {
    const PATH = path.isAbsolute(program) ? `${path.dirname(program)}:${CLEAN_ENV.PATH}` : CLEAN_ENV.PATH;
    const first = Checkout.of(run, { ...files, 'docs/guide.md': '' }, { PATH });
    expect(await first.verdict()).toBe(FIRST);
    expect(await first.verdict()).toBe('hit');

    const second = first.clone({ ...unread, 'docs/guide.md': 'More' });
    expect(await second.verdict()).toBe('hit');
    if (output)
      expect(fs.readFileSync(second.path(output)).equals(fs.readFileSync(first.path(output)))).toBe(true);

    const [file, text] = read;
    expect(await second.verdict({ [file]: text })).toBe(`${file} changed`);
    if (output) expect(/"new"|the new word/.test(second.read(output))).toBe(true);
  });
}
