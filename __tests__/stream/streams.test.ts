import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import * as fc from 'fast-check';
import { isAlive, until, waitFor } from '../support/processes';
import { Project } from '../support/project';

const numbers = (count, from = 1) => Array.from({ length: count }, (_, i) => String(i + from));

test('on one slot, binary data reaches every consumer byte for byte, and standard error the log', async () => {
  const data = randomBytes(3_000_001);
  const project = new Project({
    data,
    'dagrun.yml': `
      source: echo a note >&2; cat data
      quick: { stdin: source, run: '[ -p /dev/stdin ]; cat /dev/stdin > quick' }
      slow: { stdin: source, run: sleep 0.2; tee /dev/null }
      last: { stdin: slow, run: cat > last }`,
  });
  const { code, stdout } = await project.run(['-j1']);
  expect([code, stdout.includes('\na note\n'), stdout.length < 1000]).toEqual([0, true, true]);
  expect(['quick', 'last'].map((file) => fs.readFileSync(project.path(file)).equals(data))).toEqual([
    true,
    true,
  ]);
});

test('a consumer works while its producer is still producing, and a throttled stream is unchanged', async () => {
  const project = new Project(`
    source: seq 20; ${waitFor('started')}; printf open
    sink: { stdin: source, run: 'read first; touch started; grep -x open' }
    paced: { stdin: source, rate: 400/s, run: cat > got }`);
  expect([(await project.run()).code, project.read('got')]).toEqual([0, `${numbers(20).join('\n')}\nopen`]);
});

test('a slow consumer slows its producer', async () => {
  const project = new Project(`
    source: head -c 20000000 /dev/zero; touch written
    sink: { stdin: source, run: 'sleep 0.5; [ ! -e written ]; cat > /dev/null' }`);
  expect((await project.run()).code).toBe(0);
});

test("a last line with no end is not glued to another producer's", async () => {
  const project = new Project(`
    a: printf 'a1\\na'; touch half; ${waitFor('other')}; printf 2
    b: ${waitFor('half')}; printf b; touch other
    both: { stdin: [a, b], run: sort > got }`);
  const { tasks } = await project.run();
  expect([project.read('got'), tasks.a.stream]).toEqual(['a1\na2\nb\n', { linesOut: 2 }]);
});

test('consumers that stop reading, never read or fail leave the others their whole input', async () => {
  const project = new Project(`
    source: seq 500000; touch whole
    early: { stdin: source, run: head -1 > first }
    deaf: { stdin: source, run: "true" }
    closed: { stdin: source, run: "exec <&-; ${waitFor('whole')}" }
    paced: { stdin: source, rate: 1000/s, run: head -2 }
    bad: { stdin: source, continue-on-error: true, run: exit 1 }
    missing: { stdin: source, continue-on-error: true, working-directory: nowhere, run: cat }
    all: { stdin: source, run: tail -1 > last }`);
  expect([(await project.run(['-j1'])).code, project.read('first'), project.read('last')]).toEqual([
    0,
    '1\n',
    '500000\n',
  ]);
});

test.each([
  ['fails', '', `${waitFor('early')}; exit 1`],
  ['times out', 'timeout: 500ms,', 'sleep 600'],
])('when a producer %s midway, no consumer passes or sees the end of its input', async (_, keys, ending) => {
  const project = new Project(`
    source: { ${keys} run: "seq 10; ${ending}" }
    early: { stdin: source, run: head -1; touch early }
    whole: { stdin: source, run: cat; touch whole }
    batches: { stdin: source, chunk: 7, run: cat >> batched }
    after: { needs: early, run: "true" }`);
  const { code, tasks } = await project.run();
  expect(['early', 'whole', 'batches', 'after'].map((id) => [tasks[id].status, tasks[id].blockedBy])).toEqual(
    [...Array(3).fill(['cancelled', 'source']), ['skipped', 'source']],
  );
  expect([
    code,
    project.exists('whole'),
    project.exists('batched') && project.lines('batched').includes('10'),
  ]).toEqual([1, false, false]);
});

test('cancellation ends a stream that is backed up', async () => {
  const project = new Project(`
    source: echo $$ > pid; exec yes
    middle: { stdin: source, chunk: 20000, run: cat }
    stuck: { stdin: middle, run: read line; touch on; sleep 600 }`);
  const running = project.startRun();
  await until(() => project.exists('on'));
  running.child.kill('SIGINT');
  const { code, report } = await running.done;
  expect([code, report.tasks.map(({ status }) => status), isAlive(project.read('pid'))]).toEqual([
    130,
    Array(3).fill('cancelled'),
    false,
  ]);
});

test('a background process that holds the output open neither hangs the stream nor cuts it short unnoticed', async () => {
  const project = new Project(`
    holds: echo one; sleep 600 &
    starved: { stdin: holds, run: cat }
    redirects: echo one; sleep 600 > /dev/null &
    fed: { stdin: redirects, run: cat > got }`);
  const { tasks } = await project.run();
  expect([tasks.holds.reason, tasks.starved.status]).toEqual([
    expect.stringContaining('still holds its output'),
    'cancelled',
  ]);
  expect([tasks.fed.status, project.read('got')]).toEqual(['success', 'one\n']);
});

test('a line too long to merge fails its producer', async () => {
  const project = new Project(`
    source: cat /dev/zero
    sink: { stdin: source, chunk: 1, run: cat }`);
  expect((await project.run()).tasks.source.reason).toMatch(/^it wrote a line of over 32 MiB/);
});

describe('batches', () => {
  test('run side by side, and their output goes on in batch order', async () => {
    const run = `read a; read b || true; if [ $a = 1 ]; then ${waitFor('last')}; fi; echo "$DAGRUN_BATCH: $a $b"; echo "log $a" >&2; [ $a != 5 ] || touch last`;
    const project = new Project({
      'dagrun.yml': {
        source: 'seq 5',
        each: { stdin: 'source', chunk: 2, run },
        sink: { stdin: 'each', run: 'cat > got' },
      },
    });
    const { tasks, stdout } = await project.run(['-j2']);
    expect([project.read('got'), stdout.includes('log 1\nlog 3\nlog 5\n')]).toEqual([
      '1: 1 2\n2: 3 4\n3: 5 \n',
      true,
    ]);
    expect(tasks.each.stream).toEqual({ linesIn: 5, batches: 3, linesOut: 3 });
  });

  test.each([
    ['the slots', ['-j1'], ''],
    ['max-parallel', ['-j4'], 'max-parallel: 1,'],
  ])('keep within %s', async (_, flags, keys) => {
    const project = new Project(`
      source: seq 4
      each: { stdin: source, chunk: 1, ${keys} run: mkdir busy; sleep 0.02; rmdir busy }`);
    expect((await project.run(flags)).code).toBe(0);
  });

  test('slide, are cut by time without waiting for more lines, and are none without input', async () => {
    const project = new Project(`
      six: seq 6
      sliding: { stdin: six, chunk: { lines: 3, overlap: 1 }, run: xargs }
      slow: echo 1; ${waitFor('got')}; echo 2
      timed: { stdin: slow, chunk: { lines: 100, time: 20ms }, run: xargs echo batch; touch got }
      nothing: "true"
      none: { stdin: nothing, chunk: 5, run: exit 1 }`);
    const { stdout, tasks } = await project.run();
    expect(stdout).toContain('\n1 2 3\n3 4 5\n5 6\n');
    expect(stdout).toContain('\nbatch 1\nbatch 2\n');
    expect(tasks.none).toMatchObject({ status: 'success', stream: { batches: 0 } });
  });

  test('are retried alone, and a failed attempt passes nothing on', async () => {
    const project = new Project(`
      source: seq 3
      each: { stdin: source, chunk: 1, retry: 1, run: 'read n; echo $n; echo $n >> tries; echo "v=$n" >> "$GITHUB_OUTPUT"; [ $n != 2 ] || ! mkdir once' }
      sink: { stdin: each, run: cat > got }`);
    const { tasks, outputs } = await project.action();
    expect([project.lines('got'), project.lines('tries').sort()]).toEqual([numbers(3), ['1', '2', '2', '3']]);
    expect([tasks.each.flaky, JSON.parse(outputs.outputs)]).toEqual([true, { each: { v: '3' } }]);
  });

  test('that are flaky get their retries, and never the blame for a later one', async () => {
    const project = new Project(`
      source: seq 2
      each:
        stdin: source
        chunk: 1
        retry: 1
        run: |
          [ $DAGRUN_BATCH = 1 ] || exit 9
          until grep -q '"batch":2,"attempt":2.*failure' "$DAGRUN_EVENTS"; do sleep 0.01; done
          ! mkdir once || exit 3`);
    const { tasks } = await project.run(['-j2']);
    expect(tasks.each.reason).toBe('batch 2 (line 2): exit code 9');
  });

  test('that fail are named in the error log, with their lines, and a timeout is the cause', async () => {
    const project = new Project(`
      source: seq -f file%g 1000
      each: { stdin: source, chunk: 2, run: 'if grep -x file4; then exit 9; fi' }
      slow: { stdin: source, chunk: 1000, timeout: 20ms, run: sleep 600 }`);
    const { code, tasks, summary } = await project.run();
    expect([code, tasks.each.reason, tasks.each.exitCode]).toEqual([
      1,
      'batch 2 (lines 3 to 4): exit code 9',
      9,
    ]);
    expect(tasks.slow.cause.type).toBe('timeout');
    expect(summary).toContain('file4\nThe input of batch 2 (lines 3 to 4):\n  > file3\n  > file4\n');
  });
});

test('on random stream graphs, no line is lost, torn or repeated', async () => {
  const source = fc.record({ count: fc.nat(3000), width: fc.constantFrom(1, 50, 700), open: fc.boolean() });
  const consumer = fc.record({
    from: fc.uniqueArray(fc.nat(9), { minLength: 1, maxLength: 3 }),
    chunk: fc.constantFrom(undefined, undefined, 900, { time: '5ms' }),
    tool: fc.constantFrom('cat', 'cat', 'dd bs=1021 2>/dev/null', 'sleep 0.02; cat'),
  });
  const graphs = [
    fc.array(source, { minLength: 1, maxLength: 3 }),
    fc.array(consumer, { minLength: 1, maxLength: 4 }),
    fc.integer({ min: 1, max: 3 }),
  ];
  const property = fc.property(...graphs, async (sources, consumers, slots) => {
    const [tasks, files, expected] = [{}, {}, []];
    for (const [i, { count, width, open }] of sources.entries()) {
      expected.push(numbers(count).map((n) => `${i}-${n}-${'x'.repeat(width)}`));
      files[`in${i}`] = expected[i].join('\n') + (open || count === 0 ? '' : '\n');
      tasks[`t${i}`] = `cat in${i}`;
    }
    for (const { from, chunk, tool } of consumers) {
      const i = expected.length;
      const producers = [...new Set(from.map((n) => n % i))];
      expected.push(producers.flatMap((producer) => expected[producer]));
      tasks[`t${i}`] = { stdin: producers.map((producer) => `t${producer}`), chunk, run: tool };
    }
    for (const i of expected.keys()) {
      tasks[`tap${i}`] = { stdin: `t${i}`, run: `cat > out${i}` };
      tasks[`quit${i}`] = { stdin: `t${i}`, run: 'head -1 > /dev/null' };
    }
    const project = new Project({ ...files, 'dagrun.yml': tasks });
    expect((await project.run([`-j${slots}`])).code).toBe(0);
    for (const [i, lines] of expected.entries()) {
      const got = project.read(`out${i}`).split('\n').filter(Boolean);
      expect(got.sort().join('\n') === lines.toSorted().join('\n')).toBe(true);
    }
  });
  await fc.assert(property, {
    seed: 5,
    numRuns: Number(process.env.PROPERTY_RUNS ?? 3),
    endOnFailure: true,
  });
});
