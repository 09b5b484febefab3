import { once } from 'node:events';
import net from 'node:net';
import { isAlive, waitFor } from '../support/processes';
import { Project } from '../support/project';

// It listens late and answers 503 at first, so that a dependent which does not wait for it fails.
const SERVER = `
  const fs = require('fs');
  let warm = process.env.PROBE !== 'url';
  fs.writeFileSync('pid', String(process.pid));
  process.on('SIGTERM', () => process.exit(7));
  const server = require('http').createServer((_, response) => {
    response.writeHead(warm ? 200 : 503).end();
    warm = true;
  });
  setTimeout(() => server.listen(process.env.PORT, '127.0.0.1', () => {
    fs.appendFileSync(process.env.GITHUB_OUTPUT, 'url=http://127.0.0.1:' + process.env.PORT + '\\n');
    fs.writeFileSync('up', '');
    console.log('\\x1b[1mlistening\\x1b[0m now');
  }), 200);`;
const CLIENT = `require('http').get(process.env.URL, (response) => process.exit(response.statusCode === 200 ? 0 : 1))`;

async function listen() {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { port: server.address().port, close: () => once(server.close(), 'close') };
}

test.each(['port', 'url', 'log', 'run'])(
  'on one slot, a dependent starts once the %s probe passes, and the run passes however the service stops',
  async (probe) => {
    const { port, close } = await listen();
    await close();
    const ready = {
      [probe]: { port, url: `http://127.0.0.1:${port}/`, log: 'listening now', run: 'test -e up' }[probe],
    };
    const project = new Project({
      'server.js': SERVER,
      'client.js': CLIENT,
      'dagrun.yml': {
        web: { service: true, ready, env: { PORT: port, PROBE: probe }, run: 'exec node server.js' },
        client: {
          needs: 'web',
          env: { URL: probe === 'port' ? `http://127.0.0.1:${port}` : { from: 'needs.web.outputs.url' } },
          run: 'node client.js',
        },
      },
    });
    const { code, tasks } = await project.run(['-j1']);
    expect([code, tasks.web.status, tasks.client.status, isAlive(project.read('pid'))]).toEqual([
      0,
      'success',
      'success',
      false,
    ]);
  },
);

test('a service is stopped after its last descendant, not at the end of the run', async () => {
  const project = new Project(`
    db: { service: true, ready: { log: up }, run: "trap 'touch stopped' EXIT; echo up; sleep 600" }
    a: { needs: db, run: "true" }
    b: { needs: a, run: "[ ! -e stopped ]" }
    other: ${waitFor('stopped')}`);
  expect((await project.run()).code).toBe(0);
});

test('a service that ends early fails, and stops its dependents', async () => {
  const project = new Project(`
    early: { service: true, ready: { log: never }, run: echo why }
    a: { needs: early, run: "true" }
    late: { service: true, ready: { log: up }, run: "echo up; ${waitFor('pid')}; exit 3" }
    b: { needs: late, run: echo $$ > pid; sleep 600 }`);
  const { code, tasks, summary } = await project.run();
  expect([tasks.early.reason, tasks.late.reason]).toEqual([
    'the service ended before it was ready: exit code 0',
    'the service ended while it was still needed: exit code 3',
  ]);
  expect([code, tasks.a.status, tasks.b.status, tasks.b.blockedBy]).toEqual([
    1,
    'skipped',
    'cancelled',
    'late',
  ]);
  expect(summary).toContain('why');
});

test('a service that is not ready in time fails, even if its probe hangs', async () => {
  const project = new Project(`
    db: { service: true, ready: { run: sleep 600, timeout: 300ms }, run: sleep 600 }
    a: { needs: db, run: "true" }`);
  const { tasks } = await project.run();
  expect([tasks.db.reason, tasks.a.status]).toEqual([
    'not ready after 300ms: still waiting for its ready command to pass',
    'skipped',
  ]);
});

test('a service whose port is taken fails, so that nothing passes against a stranger', async () => {
  const { port, close } = await listen();
  const project = new Project(`
    web: { service: true, ready: { port: ${port} }, run: sleep 600 }
    a: { needs: web, run: "true" }`);
  const { tasks } = await project.run();
  await close();
  expect([tasks.web.reason, tasks.a.status]).toEqual([
    `something else already answers on port ${port}`,
    'skipped',
  ]);
});
