import { execFileSync } from 'node:child_process';
import { Masks } from '../../src/log/masks';
import { waitFor } from '../support/processes';
import { Project, temporaryFolder } from '../support/project';

const SECRET = 'hunter2-s3cr3t/+';
const MASK_LINE = `::add-mask::${SECRET}\n`;

function masksOf(secret) {
  const masks = new Masks(() => {});
  masks.add(secret);
  return masks;
}

describe.each(['grouped', 'live', 'failures'])('with %s logs', (logs) => {
  test('the runner hears of a secret first, and it is in nothing else that we write', async () => {
    const project = new Project({
      secret: SECRET,
      'dagrun.yml': `
        login: printf 'Logging in... ' >&2; echo "::add-mask::$(cat secret)"; touch known; ${waitFor('used')}
        use: |
          ${waitFor('known')}
          cat secret; echo; printf "user:$(cat secret)" | base64
          echo "::error title=$(cat secret)::$(cat secret)"
          cat secret >> "$GITHUB_STEP_SUMMARY"; cat secret >> "$GITHUB_OUTPUT"
          head -c 262140 /dev/zero | tr '\\0' x; cat secret; echo " and on"
          touch used`,
    });
    const state = temporaryFolder();
    const { stdout, summary } = await project.action({ logs }, { env: { DAGRUN_DIR: state } });
    const stored = execFileSync('sh', ['-c', 'find . -type f -exec cat {} +'], {
      cwd: state,
      encoding: 'utf8',
    });
    expect(stdout.split(MASK_LINE)).toHaveLength(2);
    expect(stdout.indexOf(MASK_LINE)).toBeLessThan(stdout.indexOf('***'));
    for (const written of [stdout.replace(MASK_LINE, ''), summary, stored]) {
      expect(written).not.toMatch(/hunter2|s3cr3t/);
      expect(written).not.toContain(Buffer.from(`user:${SECRET}`).toString('base64').slice(8, -4));
    }
    expect(stdout).toContain('::error title=***::***');
  });
});

test('a secret is masked at once, even from a batch whose log has to wait', async () => {
  const project = new Project(`
    source: seq 2
    each:
      stdin: source
      chunk: 1
      run: |
        if [ $DAGRUN_BATCH = 2 ]; then echo ::add-mask::hunter2; echo hunter2 > token; exit; fi
        until grep -q '"batch":2,.*success' "$DAGRUN_EVENTS"; do sleep 0.01; done
        cat token; exit 1`);
  const { stdout } = await project.run(['-j2']);
  expect([stdout.includes('\n***\n'), stdout.includes('hunter2')]).toEqual([true, false]);
});

test('on the command line, a secret is masked and never announced', async () => {
  const { stdout } = await new Project(
    `a: echo '::add-mask::first line%0Asecond line'; echo got second line`,
  ).run();
  expect(stdout).toMatch(/^✓ a .*\ngot \*\*\*\n/);
});

test('a variable named in secrets is masked, and only a task that asks for it gets it', async () => {
  const project = new Project(`
    asks: { env: { T: { from: env.TOKEN } }, run: 'echo "got $T"; printf %s "$T" > got' }
    other: env > env; cat /proc/$$/environ /proc/$PPID/environ >> env || true`);
  const { stdout } = await project.action({ secrets: 'TOKEN, UNSET' }, { env: { TOKEN: SECRET } });
  expect([project.read('got'), project.read('env').includes(SECRET)]).toEqual([SECRET, false]);
  expect([stdout.startsWith(MASK_LINE), stdout.includes('got ***')]).toEqual([true, true]);
});

test("a secret is masked in a graph's mistakes, and a value given for a name is not repeated", async () => {
  const project = new Project();
  const bad = await project.action(
    { secrets: 'TOKEN', tasks: `a: { rnu: ${SECRET} }` },
    { env: { TOKEN: SECRET } },
  );
  expect([bad.code, (bad.stdout.replace(MASK_LINE, '') + bad.summary).includes('hunter2')]).toEqual([
    2,
    false,
  ]);
  const { stdout } = await project.cli(['--secrets', SECRET]);
  expect(stdout).toBe('error: --secrets takes the names of environment variables, not their values\n');
});

test('masking a part of a secret that only the runner knows does not uncover the rest', async () => {
  const env = { DB_USER: 'admin', DB_URL: 'postgres://admin:hunter2@db' };
  const project = new Project('a: echo "to $DB_URL as admin"; exit 1');
  const { stdout, summary } = await project.action({ secrets: 'DB_USER' }, { env });
  expect(stdout).toContain('\nto *** as ***\n');
  expect([(stdout + summary).includes('hunter2'), stdout.match(/::add-mask::.*/g)]).toEqual([
    false,
    ['::add-mask::admin'],
  ]);
});

test.each([
  ['hunter2!&(x)', 'hunter2%21%26%28x%29'],
  ['hunter2<&>', 'hunter2&lt;&amp;&gt;'],
  ['"hunter2x"', 'hunter2x'],
])('the secret %s is also masked as %s, as by the runner', (secret, form) => {
  expect(masksOf(secret).apply(form)).toBe('***');
});

test('colour codes inside a secret do not uncover it, and other lines keep theirs', async () => {
  const project = new Project(`a: printf 'is my-\\033[31mpass\\033[m\\033[K-4711\\n\\033[31mred\\n'; exit 1`);
  const { stdout, summary } = await project.run(['--secrets', 'S'], { env: { S: 'my-pass-4711' } });
  expect(stdout).toContain('\nis ***\n\x1b[31mred\n');
  expect(stdout + summary).not.toContain('-4711');
});
