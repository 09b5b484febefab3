import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

/** Each folder of src/ may import code only from those before it. docs/architecture.md describes them. */
const LAYERS = [
  'graph',
  'report',
  'workspace',
  'remote',
  'history',
  'comment',
  'schedule',
  'execute',
  'log',
  'stream',
  'cache',
  'engine',
  'shard',
  'cli',
  'action',
];
/** The files at the top of src/ that join the layers. The others there are small helpers. */
const WIRING = ['run', 'plan', 'merge', 'load', 'conclude', 'perform', 'settings'];
const FRONT_ENDS = ['cli', 'action'];

/** @param up how the top of src/ is reached from those files */
function restrictImports(files, up, names, libraries) {
  const ours = {
    regex: `^(${up})(${names.join('|')})(/|$)`,
    allowTypeImports: true,
    message: 'Imports point one way.',
  };
  const theirs = libraries.map((name) => ({ group: [name], message: 'Only the edge knows of the runner.' }));
  return {
    files,
    rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns: [ours, ...theirs] }] },
  };
}

const layerRules = LAYERS.map((layer, index) => {
  const later = FRONT_ENDS.includes(layer)
    ? FRONT_ENDS.filter((other) => other !== layer)
    : [...LAYERS.slice(index + 1), ...WIRING];
  const libraries = ['action', 'remote'].includes(layer) ? [] : ['@actions/core', '@actions/cache'];
  return restrictImports([`src/${layer}/**`], '(\\.\\./)+', later, libraries);
});

export default defineConfig(
  { ignores: ['dist'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['src/**/*.ts'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-confusing-void-expression': [
        'error',
        { ignoreArrowShorthand: true, ignoreVoidReturningFunctions: true },
      ],
      'no-restricted-syntax': [
        'error',
        {
          selector: String.raw`Literal[regex.pattern=/p\{[LMN]\}/]`,
          message: 'V8 builds this class as it reads the file, which slows every start. Use new RegExp.',
        },
      ],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
    },
  },
  layerRules,
  restrictImports(['src/*.ts'], '\\./', FRONT_ENDS, ['@actions/core', '@actions/cache']),
  {
    files: ['__tests__/**/*.ts'],
    extends: [tseslint.configs.recommended],
    languageOptions: { globals: globals.jest },
  },
);
