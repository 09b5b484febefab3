import { Project } from '../support/project';

// Preloaded into dagrun: the signal arrives in the very step in which `first` ends and its dependents become ready.
const SIGNAL_WHILE_BUSY = `
  const stringify = JSON.stringify;
  JSON.stringify = (value, ...rest) => {
    if (value?.type === 'task-finished' && value.id === 'first') process.kill(process.pid, 'SIGTERM');
    return stringify(value, ...rest);
  };`;

test('once a cancel signal has arrived, only clean-up tasks start', async () => {
  const project = new Project({
    'signal.cjs': SIGNAL_WHILE_BUSY,
    'dagrun.yml': `
      first: "true"
      deploy: { needs: first, run: touch deployed }
      list: { needs: first, run: touch listed }
      each: { stdin: list, chunk: 1, run: cat }
      db: { needs: first, service: true, run: touch served }
      clean: { needs: [deploy, each, db], if: always(), run: touch cleaned }`,
  });
  const { code, tasks } = await project.run([], {
    env: { NODE_OPTIONS: `-r ${project.path('signal.cjs')}` },
  });
  expect(code).toBe(130);
  expect(['deployed', 'listed', 'served', 'cleaned'].filter((file) => project.exists(file))).toEqual([
    'cleaned',
  ]);
  for (const id of ['deploy', 'list', 'each', 'db'])
    expect(tasks[id]).toMatchObject({ status: 'cancelled', startMs: null, attempts: 0 });
});
