// After a change to the fields, write schema.json again with: UPDATE_SCHEMA=1 npx jest graph/schema
import fs from 'node:fs';
import path from 'node:path';
import Ajv from 'ajv';
import { parse } from 'yaml';
import { graphSchema } from '../../src/graph/schema/json-schema';
import { ROOT } from '../support/project';
import { EVERY_KEY, filesOf, mistakes, workspaceOf } from './support';

const FILE = path.join(ROOT, 'schema.json');
if (process.env.UPDATE_SCHEMA) fs.writeFileSync(FILE, `${JSON.stringify(graphSchema, null, 2)}\n`);

const published = JSON.parse(fs.readFileSync(FILE, 'utf8'));
const validate = new Ajv({ allowUnionTypes: true }).compile(published);
const accepts = (text) => validate(parse(text, { merge: true }));
const keys = Object.keys(published.definitions.task.properties);

test('schema.json is up to date', () => {
  expect(published).toEqual(graphSchema);
});

test('a graph with every key is valid to both the schema and the loader', async () => {
  const graph = `${EVERY_KEY}each: { for-each: '*.js', run: x }`;
  expect(keys.filter((key) => !new RegExp(`[\\s{]${key}:`).test(graph))).toEqual([]);
  expect(accepts(graph)).toBe(true);
  expect(await mistakes(graph, { ...workspaceOf({ lib: {} }), ...filesOf('a.js') })).toEqual([]);
});

test('the reference has a row for every key', () => {
  const reference = fs.readFileSync(path.join(ROOT, 'docs/graph.md'), 'utf8');
  expect(keys.filter((key) => !reference.includes(`| \`${key}\` `))).toEqual([]);
});

test.each(fs.readdirSync(path.join(ROOT, 'examples')).filter((name) => name.endsWith('.yml')))(
  'accepts examples/%s',
  (name) => {
    expect(accepts(fs.readFileSync(path.join(ROOT, 'examples', name), 'utf8'))).toBe(true);
  },
);

test.each([
  'a: { run: x, depends_on: b }',
  'a: { run: [x] }',
  'a: { run: x, timeout: 10 }',
  'a: { run: x, priority: urgent }',
  'a: { run: x, weight: 0 }',
  'a: { run: x, memory: lots }',
  'a: { run: x, shell: zsh }',
  'a: { run: x, retry: { times: 2 } }',
  'a: { run: x, env: [A=1] }',
  'a: { run: x, service: true, ready: { port: 70000 } }',
  'a: { serial: { b: { rnu: x } } }',
  'a b: x',
  '- run: x',
  '{}',
])('both refuse %s', async (text) => {
  expect(accepts(text)).toBe(false);
  expect(await mistakes(text)).not.toEqual([]);
});
