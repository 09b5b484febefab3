// Cold, uncached builds of generated workspaces, and planning a large one.
import fs from 'node:fs';
import path from 'node:path';
import { generateWorkspace, workspaceFiles } from './generate-workspace.mjs';
import {
  action,
  cli,
  compare,
  ENV,
  peer,
  peerCommand,
  printTargets,
  printTimes,
  remove,
  temporaryFolder,
} from './support.mjs';

export const peers = ['turbo', 'pnpm'];

const SPEED_UP_WITH_NPM = 5;
/** With pnpm a turn is short, and the contenders are close. */
const TURNS = { npm: 5, pnpm: 21 };
const SLOTS = '2';

async function build(size, manager, runs) {
  const program = manager === 'npm' ? manager : peer(manager);
  const cwd = await generateWorkspace({ size, program });
  const env = { PATH: [path.dirname(peer('pnpm')), ENV.PATH].join(path.delimiter) };
  const outputs = Array.from({ length: size }, (_, index) => path.join(cwd, `packages/p${index}/dist`));
  const cold = (command) => () => {
    remove(...outputs, path.join(cwd, '.dagrun'), path.join(cwd, '.turbo'));
    return command();
  };
  const turbo = ['run', 'build', 'test', `--concurrency=${SLOTS}`];
  const times = await compare(
    {
      dagrun: cold(() => cli(cwd, ['-j', SLOTS], env)),
      'dagrun, as an Action': cold(() => action(cwd, { concurrency: SLOTS }, env)),
      Turborepo: cold(() => peerCommand('turbo', cwd, turbo, env)),
      'make, the scripts alone': cold(() => peerCommand('make', cwd, ['-j', SLOTS])),
    },
    {
      runs,
      // One turn of Turborepo on the larger workspace takes minutes.
      warmups: runs > 1 ? 1 : 0,
      check(_, name) {
        const missing = outputs.find((folder) => !fs.existsSync(path.join(folder, 'index.js')));
        if (missing) throw new Error(`${name} did not build ${missing}`);
      },
    },
  );
  const label = `${size} packages with ${manager}`;
  printTimes(`${label}: build and test, ${SLOTS} slots`, times);
  // pnpm starts quickly, so with it the scripts' own time decides, and there is no target.
  const value = times.Turborepo / times.dagrun;
  return manager === 'npm'
    ? [{ name: `${label}: speed against Turborepo`, value, atLeast: SPEED_UP_WITH_NPM }]
    : [];
}

async function plan(size, runs) {
  const cwd = temporaryFolder(workspaceFiles({ size }));
  const { dagrun } = await compare({ dagrun: () => cli(cwd, ['plan']) }, { runs });
  return { name: `Discover and plan ${size} packages`, value: dagrun, unit: 'ms', atMost: 1000 };
}

export default async function ({ quick }) {
  const targets = [];
  for (const size of quick ? [6] : [60, 600]) {
    for (const manager of Object.keys(TURNS)) {
      const once = quick || size > 60;
      targets.push(...(await build(size, manager, once ? 1 : TURNS[manager])));
    }
  }
  targets.push(await plan(quick ? 100 : 1000, quick ? 1 : 5));
  printTargets('Workspaces', targets);
}
