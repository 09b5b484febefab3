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

export const options = {
  packages: { default: 60, quick: 6, help: 'Packages, with a build and a test each' },
  runs: { default: 5, quick: 1, help: 'Turns for each contender' },
};

const SPEED_UP_WITH_NPM = 5;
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
    },
    {
      runs,
      // One turn of Turborepo on a large workspace takes minutes.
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

export default async function workspaces({ packages, runs, quick }) {
  const targets = [...(await build(packages, 'npm', runs)), ...(await build(packages, 'pnpm', runs))];
  targets.push(await plan(quick ? 100 : 1000, runs));
  printTargets('Workspaces', targets);
}
