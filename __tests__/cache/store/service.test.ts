// The Actions store over the real client, against a cache service on loopback.
import { ActionsStore } from '../../../src/cache/store/actions';
import { openRemote } from '../../../src/github/cache/actions-cache';
import { CacheServer } from '../../support/cache-server';
import { CLEAN_ENV, temporaryFolder, TRANSFERS } from '../../support/project';
import { begin, Disk, made } from './support';

const remotes = [];
afterAll(() => remotes.forEach((remote) => remote.close()));

function open(server, warnings) {
  const scratchParent = temporaryFolder();
  const remote = openRemote({
    env: { ...CLEAN_ENV, RUNNER_TEMP: scratchParent, GITHUB_WORKSPACE: temporaryFolder(), ...server.env() },
    title: '',
    matrix: 'null',
    readOnly: false,
    entry: TRANSFERS,
    warn: (message) => warnings.push(message),
  });
  remotes.push(remote);
  const store = new ActionsStore({ remote, scratchParent, secrets: async () => [], keepBack: jest.fn() });
  return { store, local: new Disk().open().local };
}

test.each(['v1', 'v2'])('%s: jobs that look alike and end together are all found', async (protocol) => {
  const server = await CacheServer.start(protocol);
  const [tasks, warnings] = [['a', 'b', 'c'].map((id) => made(id)), []];
  const jobs = await Promise.all(tasks.map((task) => begin(open(server, warnings), [task])));
  await Promise.all(jobs.map(({ save }) => save()));
  expect([(await begin(open(server, warnings), tasks)).ran, warnings]).toEqual([[], []]);
});
