import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { digestOf, groupOf, nodeOf } from '../../../src/cache/key/node';
import { ActionsStore } from '../../../src/cache/store/actions';
import { LocalStore } from '../../../src/cache/store/local';
import { NO_VALUES } from '../../../src/execute/values';
import { temporaryFolder } from '../../support/project';

export function recordOf(task, { key = 'key', input = 'one', install, ...rest } = {}) {
  return {
    task,
    key: groupOf({ script: key }),
    inputs: nodeOf('files', [['src', nodeOf('folder', [['index.ts', input]])]]),
    installs: install ? [groupOf({ install })] : [],
    ...rest,
  };
}

/** What a task that ran hands to a store: one file with `text`, and `more` empty ones. */
export function made(task, { text, more = 0, result: overrides, sharesValues = false, ...rest } = {}) {
  const record = recordOf(task, rest);
  text ??= `${task} ${rest.key ?? ''} ${rest.input ?? ''}`;
  const file = (name, data) => ({
    name,
    type: 'file',
    mode: 0o644,
    size: data.length,
    content: digestOf(data),
  });
  const files = [file('out', text), ...Array.from({ length: more }, (_, n) => file(`out${n}`, ''))];
  const result = { files, removed: [], values: NO_VALUES, durationMs: 1, ...overrides };
  return { record, result, text, sharesValues };
}

export async function add(local, { record, result, text, sharesValues }) {
  const stored = await local.add(record, result, async (descriptor) => fs.writeFileSync(descriptor, text));
  return { ...stored, use: 'stored', sharesValues };
}

export async function findAll(store, record) {
  const found = [];
  for await (const stored of store.find(record.task, record.key.digest)) found.push(stored);
  return found;
}

export function textIn({ file, offset, size }) {
  return size === 0 ? '' : fs.readFileSync(file).toString('utf8', offset, offset + size);
}

/** Does what the cache does with a store: the first record with the same inputs whose result is whole. */
export async function restore(store, { record, text }) {
  for await (const stored of store.find(record.task, record.key.digest)) {
    if (stored.record.inputs.digest !== record.inputs.digest || !(await stored.result())) continue;
    const span = await stored.bundle();
    if (span && textIn(span) === text)
      return { ...stored, use: 'restored', source: store, sharesValues: false };
    if (span) store.reject(stored);
  }
  return undefined;
}

/** A run of the tasks, up to the moment when it saves. */
export async function begin({ store, local }, tasks) {
  const used = [];
  for (const task of tasks) used.push((await restore(store, task)) ?? (await add(local, task)));
  const ran = used.filter(({ use }) => use === 'stored').map(({ record }) => record.task);
  return { ran, save: () => store.save(used) };
}

/** Gives the ids of the tasks that missed. */
export async function run(opened, tasks) {
  const { ran, save } = await begin(opened, tasks);
  await save();
  return ran;
}

export class Disk {
  folder = `${temporaryFolder()}/state/cache`;

  open(options) {
    const store = new LocalStore({ folder: this.folder, root: '/checkout', ...options });
    return { store, local: store };
  }

  files(kind = '') {
    const names = fs.existsSync(this.folder) ? fs.readdirSync(this.folder, { recursive: true }) : [];
    return names
      .map((name) => `${this.folder}/${name}`)
      .filter((file) => file.endsWith(kind) && fs.statSync(file).isFile());
  }

  /** @param change gives the new contents, or nothing to delete the file */
  damage(kind, change) {
    for (const file of this.files(`.${kind}`)) {
      const data = change(fs.readFileSync(file));
      if (data) fs.writeFileSync(file, data);
      else fs.rmSync(file);
    }
  }

  get state() {
    return this.files().map((file) => [file, fs.statSync(file).mtimeMs]);
  }
}

/** The Actions cache in memory: keys go to their first writer, and a run reads only its own refs. */
export class Service {
  entries = [];
  downloads = [];
  uploads = [];
  keptBack = [];
  scratch = temporaryFolder();

  open({ secrets = [], signal, ...identity } = {}) {
    const { refs = ['main'], readable = true } = identity;
    const remote = {
      readable,
      writable: true,
      refs,
      job: 'job',
      run: randomUUID(),
      upload: async (key, file) => {
        this.uploads.push(key);
        if (!this.entries.some((entry) => entry.key === key))
          this.entries.push({ key, ref: refs[0], data: fs.readFileSync(file) });
        return true;
      },
      download: async (prefix, file) => {
        this.downloads.push(prefix);
        const entry = this.entries.findLast(
          ({ key, ref, pending }) => readable && !pending && refs.includes(ref) && key.startsWith(prefix),
        );
        if (entry) fs.writeFileSync(file, entry.data);
        return entry?.key;
      },
      ...identity,
    };
    const store = new ActionsStore({
      remote,
      scratchParent: this.scratch,
      secrets: async () => secrets,
      keepBack: (task, reason) => this.keptBack.push([task, reason]),
      signal,
    });
    return { store, local: new LocalStore({ folder: `${this.scratch}/${remote.run}`, root: '/checkout' }) };
  }

  of(kind) {
    return this.entries.filter(({ key }) => key.includes(`-${kind}-`));
  }

  damage(kind, change) {
    for (const entry of this.of(kind === 'index' ? kind : 'pack')) entry.data = change(entry.data);
    this.entries = this.entries.filter(({ data }) => data);
  }

  /** The kinds of entry that were asked for, and uploaded, during `action`. */
  async traffic(action) {
    [this.downloads, this.uploads] = [[], []];
    const value = await action();
    const [down, up] = [this.downloads, this.uploads].map((keys) => keys.map((key) => key.split('-')[2]));
    return { value, down, up };
  }

  get state() {
    return [...this.uploads];
  }
}
