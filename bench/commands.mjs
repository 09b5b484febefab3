// The commands that run no script, through both front ends, on a small workspace, a usual one and ten times that.
import fs from 'node:fs';
import path from 'node:path';
import { commitAll, generateWorkspace } from './generate-workspace.mjs';
import {
  action,
  cli,
  compare,
  ENV,
  figure,
  peer,
  peerCommand,
  printTable,
  remove,
  run,
  temporaryFolder,
  writeFiles,
} from './support.mjs';

export const peers = ['turbo', 'pnpm'];

export const options = {
  packages: { default: 50, quick: 10, help: 'Packages of the usual workspace, with a build and a test each' },
  runs: { default: 5, quick: 1, help: 'Turns for each contender' },
};

async function timesAt(size, runs) {
  const cwd = await generateWorkspace({ size, program: peer('pnpm'), cache: true });
  await commitAll(writeFiles(cwd, { 'packages/p0/src/more.js': '' }), 'Edit');
  const [state, report] = [temporaryFolder(), path.join(temporaryFolder(), 'report.json')];
  // With the Action's variables, the command line shares its results.
  const env = {
    PATH: [path.dirname(peer('pnpm')), ENV.PATH].join(path.delimiter),
    CI: 'true',
    GITHUB_ACTIONS: 'true',
    GITHUB_JOB: 'bench',
    GITHUB_WORKSPACE: cwd,
    DAGRUN_DIR: state,
    TURBO_SCM_BASE: 'HEAD~1',
  };
  const turbo = (...args) => peerCommand('turbo', cwd, ['run', 'build', 'test', ...args], env);
  const summary = ['--summary', path.join(temporaryFolder(), 'summary.md')];
  const time = (args, inputs, turboArgs, check) =>
    compare(
      {
        cli: () => cli(cwd, [...args, ...summary], env),
        action: () => action(cwd, inputs, env),
        turbo: () => turboArgs && turbo(...turboArgs),
      },
      { runs, check },
    );
  const allHit = (output, name) => {
    if (!output.replaceAll(',', '').includes(` ${2 * size} cached`))
      throw new Error(`${name} did not hit everything:\n${output.slice(-1000)}`);
  };

  await run(cli(cwd, ['--report', report], env));
  await run(turbo());
  const rows = {
    'A fully cached run': await time([], {}, [], allHit),
    '`plan`': await time(['plan'], { mode: 'plan' }, ['--dry-run']),
    '`plan` with `affected` and 4 shards': await time(
      ['plan', '--affected=HEAD~1', '--shards', '4'],
      { mode: 'plan', affected: 'HEAD~1', shards: 4 },
      ['--dry-run', '--affected'],
    ),
    '`report`': await time(['report', report], { mode: 'report', reports: report }),
  };
  const init = () => {
    remove(path.join(cwd, 'dagrun.yml'));
    return cli(cwd, ['init'], env);
  };
  const check = () => fs.accessSync(path.join(cwd, 'dagrun.yml'));
  return { ...rows, '`init`': await compare({ cli: init }, { runs, check }) };
}

export default async function commands({ packages, runs }) {
  for (const size of [Math.ceil(packages / 10), packages, 10 * packages]) {
    const rows = Object.entries(await timesAt(size, runs)).map(([title, times]) => [
      title,
      ...[times.cli, times.action, times.turbo].map((ms) => figure(ms, 'ms')),
    ]);
    printTable(`${size} packages`, ['Command', 'Command line', 'Action', 'Turborepo'], rows);
  }
}
