// Streams against what a shell would do: fan-out against tee, and batches against xargs.
import { action, cli, compare, peakMemory, printTargets, printTimes, temporaryFolder } from './support.mjs';

const SLOTS = 2;
const shell = (cwd, line) => ({ argv: ['bash', '-ec', line], cwd });
const frontEnds = (folder) => ({
  'command line': () => cli(folder, ['-j', String(SLOTS)]),
  Action: () => action(folder, { concurrency: SLOTS }),
});

async function fanOut(title, source, slow) {
  const [first, second] = ['cat > /dev/null', `${slow ? 'sleep 2; ' : ''}cat > /dev/null`];
  const folder = temporaryFolder({
    'dagrun.yml': {
      source,
      first: { stdin: 'source', run: first },
      second: { stdin: 'source', run: second },
    },
  });
  const ours = frontEnds(folder);
  const times = await compare(
    { tee: () => shell(folder, `${source} | tee >(${first}) | (${second})`), ...ours },
    { runs: 3 },
  );
  printTimes(title, times);
  const targets = [];
  for (const [name, command] of Object.entries(ours)) {
    targets.push(
      { name: `${title}, ${name}: speed against tee`, value: times.tee / times[name], atLeast: 0.5 },
      { name: `${title}, ${name}: memory`, value: await peakMemory(command()), unit: 'MB', atMost: 150 },
    );
  }
  return targets;
}

async function batches(count) {
  const source = `seq ${count * 10}`;
  const folder = temporaryFolder({
    'dagrun.yml': { source, each: { stdin: 'source', chunk: 10, run: '/bin/echo ran-batch' } },
    'each.sh': '/bin/echo ran-batch',
  });
  const check = (output, name) => {
    if (output.match(/ran-batch/g)?.length !== count) throw new Error(`${name} did not run every batch`);
  };
  const ours = frontEnds(folder);
  const xargs = () => shell(folder, `${source} | xargs -n 10 -P ${SLOTS} bash -e each.sh`);
  const times = await compare({ xargs, ...ours }, { check });
  printTimes(`${count} batches`, times);
  return Object.keys(ours).map((name) => ({
    name: `${count} batches, ${name}: time against xargs`,
    value: times[name] / times.xargs,
    atMost: 2,
  }));
}

export default async function streams({ quick }) {
  const megabytes = quick ? 20 : 1000;
  const head = `head -c ${megabytes * 1e6}`;
  printTargets('Targets', [
    ...(await fanOut(`${megabytes} MB of zeros to two`, `${head} /dev/zero`)),
    ...(await fanOut(`${megabytes} MB of short lines to two`, `yes a line of twenty-six bytes | ${head}`)),
    ...(await fanOut(`${megabytes} MB to two, one of them late`, `${head} /dev/zero`, true)),
    ...(await batches(quick ? 50 : 1000)),
  ]);
}
