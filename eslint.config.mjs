import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

/** Each folder of src/ may import only from those before it, types included. docs/architecture.md describes them. */
const LAYERS = [
  'system',
  'graph',
  'report',
  'github',
  'workspace',
  'history',
  'schedule',
  'execute',
  'log',
  'stream',
  'cache',
  'engine',
  'shard',
  'commands',
  'cli',
  'action',
];

const layerRules = LAYERS.map((layer, index) => {
  const forbidden = layer === 'action' ? ['cli'] : LAYERS.slice(index + 1);
  const libraries = ['action', 'github'].includes(layer) ? [] : ['@actions/core', '@actions/cache'];
  // The number of steps up tells a folder of src/ from a subfolder with the same name.
  return ['*', '*/*'].map((files, depth) => {
    const patterns = [
      { regex: `^(\\.\\./){${depth + 1}}(${forbidden.join('|')})/`, message: 'Imports point one way.' },
      ...libraries.map((name) => ({ group: [name], message: 'Only the edge knows of the runner.' })),
    ];
    return {
      files: [`src/${layer}/${files}.ts`],
      rules: { 'no-restricted-imports': ['error', { patterns }] },
    };
  });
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
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
    },
  },
  layerRules,
  {
    files: ['__tests__/**/*.ts'],
    extends: [tseslint.configs.recommended],
    languageOptions: { globals: globals.jest },
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector:
            "ExpressionStatement > CallExpression[callee.object.name='fc'][callee.property.name='assert']",
          message: 'A property that is not awaited cannot fail its test.',
        },
      ],
    },
  },
);
