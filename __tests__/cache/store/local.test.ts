import fs from 'node:fs';
import path from 'node:path';
import { sum } from '../../../src/system/lists';
import { add, begin, Disk, made, restore, run } from './support';

const DAY_MS = 24 * 3_600_000;
const onUnix = process.platform === 'win32' ? test.skip : test;
let disk;
beforeEach(() => {
  disk = new Disk();
});
afterEach(() => jest.restoreAllMocks());

const sized = (id, size = 20_000) => made(id, { text: id.padEnd(size) });
const later = (ms) => jest.spyOn(Date, 'now').mockReturnValue(Date.now() + ms);

test('it stays within its limit, and keeps what was used last', async () => {
  const limit = 200_000;
  for (let count = 1; count <= 30; count++) {
    later(1000);
    await run(disk.open({ limit }), [sized('t1'), sized(`t${count}`)]);
    expect(sum(disk.files(), (file) => fs.statSync(file).size)).toBeLessThan(limit);
  }
  expect(
    await run(
      disk.open(),
      ['t1', 't2', 't30'].map((id) => sized(id)),
    ),
  ).toEqual(['t2']);
});

test('hits alone keep a result from being dropped', async () => {
  await run(disk.open(), [made('a'), made('b')]);
  later(20 * DAY_MS);
  await run(disk.open(), [made('a')]);
  later(20 * DAY_MS);
  await run(disk.open(), [made('c')]);
  expect(await run(disk.open(), [made('a'), made('b')])).toEqual(['b']);
});

test('a bundle stays while any record needs it', async () => {
  const text = 'same';
  await run(disk.open(), [made('a', { text }), made('b', { text })]);
  const { store } = disk.open();
  await store.save([await add(store, made('a', { text: 'other' }))]);
  expect(await run(disk.open(), [made('b', { text })])).toEqual([]);
});

test('outputs that are larger than the cache are not copied', async () => {
  const { record, result } = sized('a');
  const write = jest.fn();
  expect(await disk.open({ limit: 20_000 }).store.add(record, result, write)).toBeUndefined();
  expect(write).not.toHaveBeenCalled();
});

test('a write that fails leaves the earlier bundle, and nothing else', async () => {
  const task = made('a');
  await run(disk.open(), [task]);
  const before = disk.state;
  const write = async (descriptor) => {
    fs.writeFileSync(descriptor, 'half');
    throw new Error('changed');
  };
  await expect(disk.open().store.add(task.record, task.result, write)).rejects.toThrow('changed');
  expect(disk.state).toEqual(before);
});

test("a killed run's bundle is removed after a day, and one that a run has yet to save is not", async () => {
  await add(disk.open().store, made('killed'));
  for (const file of disk.files()) fs.utimesSync(file, 1, 1);
  const slow = await begin(disk.open(), [made('slow')]);
  await run(disk.open(), [made('quick')]);
  await slow.save();
  expect(disk.files('.bundle')).toHaveLength(2);
  expect(
    await run(
      disk.open(),
      ['killed', 'slow', 'quick'].map((id) => made(id)),
    ),
  ).toEqual(['killed']);
});

test('indexes that were written at the same moment are all read, and joined', async () => {
  const other = new Disk();
  await run(other.open(), [made('a')]);
  await run(disk.open(), [made('b')]);
  fs.cpSync(other.folder, disk.folder, { recursive: true });
  expect(
    await run(
      disk.open(),
      ['a', 'b', 'c'].map((id) => made(id)),
    ),
  ).toEqual(['c']);
  expect(disk.files('.index')).toHaveLength(1);
});

test('deleting the folder during a run costs only what was in it', async () => {
  const opened = disk.open();
  const first = await add(opened.store, made('a'));
  fs.rmSync(path.dirname(disk.folder), { recursive: true });
  await opened.store.save([first, await add(opened.store, made('b'))]);
  expect(await run(disk.open(), [made('a'), made('b')])).toEqual(['a']);
});

test('a folder that cannot be used is a miss to read, and a system error to write', async () => {
  fs.writeFileSync(path.dirname(disk.folder), '');
  const { store } = disk.open();
  expect([await restore(store, made('a')), [...store.readNote('n')]]).toEqual([undefined, []]);
  await expect(add(store, made('a'))).rejects.toHaveProperty('syscall');
});

test('notes belong to one checkout, and a damaged one is absent', () => {
  const rows = Array.from({ length: 1234 }, (_, a) => ({ a, text: 'é\n' }));
  disk.open().store.writeNote('n', rows);
  const read = (options) => [...disk.open(options).store.readNote('n')];
  expect([read(), read({ root: '/other' })]).toEqual([rows, []]);
  disk.damage('note', (data) => data.toString().replace('"a"', '"b"'));
  expect(read()).toEqual([]);
});

onUnix.each([false, true])('only its owner can read it (made by an older version: %s)', async (isOld) => {
  if (isOld) {
    fs.mkdirSync(`${disk.folder}/v1/bundles`, { recursive: true });
    fs.chmodSync(disk.folder, 0o755);
  }
  await run(disk.open(), [made('a', { more: 300 })]);
  disk.open().store.writeNote('n', [1]);
  expect([disk.folder, ...disk.files()].map((file) => fs.statSync(file).mode & 0o077)).toEqual([
    0, 0, 0, 0, 0,
  ]);
  expect(fs.readdirSync(disk.folder)).toEqual(['v2']);
});

test('no file looks like JSON or a script to a formatter', async () => {
  await run(disk.open(), [made('a', { text: '#!/bin/sh', more: 300 })]);
  disk.open().store.writeNote('n', [{}]);
  expect(
    disk
      .files()
      .map((file) => path.extname(file))
      .sort(),
  ).toEqual(['.bundle', '.index', '.note', '.result']);
});
