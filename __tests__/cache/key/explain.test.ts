import { explain } from '../../../src/cache/key/explain';

test('installed files are named by their packages', () => {
  const names = [
    'node_modules/.pnpm/@types+node@20.1.0/node_modules/@types',
    'node_modules/.pnpm/@types+node@20.1.0',
    'node_modules/.pnpm/tsx@4.1.0/node_modules/tsx/dist/cli.mjs',
  ];
  expect(explain(names.map((name) => ({ kind: 'folder', name, verb: 'is gone' })))).toBe(
    '@types/node changed (also tsx)',
  );
});
