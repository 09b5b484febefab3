// Graphs that would pass although some of their work never ran.
import { loadGraph } from '../../src/graph/load';
import { mistakes, refuses, workspaceOf } from './support';

describe('conditions', () => {
  const graph = (condition) => `a: x
soft: { run: x, continue-on-error: true }
join: { needs: a }
t: { run: x, needs: [join, soft], matrix: { os: [linux, macos], n: 1 }, if: ${JSON.stringify(condition)} }`;

  test.each([
    ["needs.a.result == 'sucess'", 'needs.a.result is never "sucess". Did you mean "success"?'],
    [
      "'passed' != needs['a'].result",
      'needs.a.result is never "passed". It is success, failure, cancelled or skipped.',
    ],
    ["needs.a.result == 'cached'", 'A task that comes from the cache has the result "success".'],
    [
      "always() && contains(needs.*.result, 'canceled')",
      'needs.*.result is never "canceled". Did you mean "cancelled"?',
    ],
    ["github.reff == 'refs/heads/main'", '"github" has no property "reff". Did you mean "ref"?'],
    ["runner.oss == 'Linux'", '"runner" has no property "oss". Did you mean "os"?'],
    ['github.constructor', '"github" has no property "constructor".'],
    ['github.secret_source', '"github.secret_source" is not passed to dagrun.'],
    ["runner.os == 'ubuntu'", 'runner.os is never "ubuntu". It is Linux, macOS or Windows.'],
    ["runner.arch == 'amd64'", 'runner.arch is never "amd64".'],
    ["github.event_name == 'pull-request'", 'Did you mean "pull_request"?'],
    ["github.ref == 'main'", 'github.ref is never "main". It starts with "refs/heads/"'],
    ["github.ref == 'refs/tags/v*'", '"==" takes no pattern. Use startsWith().'],
    ["github.ref_name == 'refs/heads/main'", 'It is the short name'],
    ["github.ref_protected == 'true'", 'Write true without quotes.'],
    [
      'needs.a.outputs.changed == true',
      "needs.a.outputs.changed is text, and the text 'true' does not equal true.",
    ],
    ['env.CI == true', "Write 'true' in quotes."],
    ['needs.join.outputs.changed', '"join" has no script, so it has no outputs.'],
    [
      "env.A && (needs.a.result == 'failure')",
      '"t" can never run: a failed need skips it before this is tested.',
    ],
    ["contains(needs.*.result, 'failure')", 'a failed need skips it'],
    ["needs.a.result == 'skipped'", 'a need that has not passed skips it'],
    ["needs.a.result == 'cancelled'", 'Start the condition with "always() &&".'],
    ["needs.a.result != 'success'", 'a need that has not passed skips it'],
    ["always() && needs.soft.result == 'failure'", 'has the result "success" even if it fails'],
    ['needs.a.result == true', 'needs.a.result is never "true".'],
    ["startsWith(github.ref, 'v')", 'github.ref never starts with "v". It starts with "refs/heads/"'],
    ["startsWith(github.ref_name, 'refs/tags/')", 'It is the short name'],
    ["startsWith(github.ref, 'refs/tags/v*')", 'startsWith() takes no pattern.'],
    [`contains(fromJSON('["skipped", "sucess"]'), needs.a.result)`, 'Did you mean "success"?'],
    ['success() && failure()', 'success() and failure() never both hold.'],
    ["env.A == 'x' && env.A == 'y'", 'env.A cannot be both "x" and "y". Did you mean "||"?'],
    ["matrix.os == 'linx'", '"t" can never run: matrix.os is never "linx". Did you mean "linux"?'],
  ])('refuses %s', async (condition, message) => {
    expect(await mistakes(graph(condition))).toEqual([expect.stringContaining(message)]);
  });

  test.each([
    "needs.a.result == 'SUCCESS' || needs.a.result == 'failure'",
    "failure() && needs.a.result == 'failure'",
    "always() && contains(needs.*.result, 'failure')",
    "!cancelled() && needs.a.result == 'skipped'",
    "needs.a.result != 'skipped'",
    "startsWith(github.ref, 'refs/tags/v') || startsWith(github.ref, 'ref') || startsWith(github.ref_name, 'v')",
    `contains(fromJSON('["push", "release"]'), github.event_name)`,
    "!(needs.a.result == 'failure')",
    "contains(needs.a.result, 'succ')",
    "needs.a.outputs.changed == 'true' && env.NODE == 24",
    "runner.os == 'macos' && runner.environment != ''",
    "github.ref == 'refs/heads/main' && github.event.anything == true",
    "env.A != 'x' && env.A != 'y'",
    "matrix.os == 'macos' && matrix.n == '1'",
    "matrix.os != 'linx'",
    "matrix.os == 'windows'",
    'false',
    ...'fork gollum label milestone page_build public registry_package status watch dynamic'
      .split(' ')
      .map((event) => `github.event_name == '${event}'`),
  ])('accepts %s', async (condition) => {
    expect(await mistakes(graph(condition))).toEqual([]);
  });

  test('a property that the runner provides is known, even if it is new', async () => {
    const contexts = () => ({ github: { novelty: '1' }, runner: {} });
    expect(await mistakes(graph('github.novelty'), { contexts })).toEqual([]);
  });

  test('a file cannot have its matrix filled in, so any value that it lacks is refused', async () => {
    const input = { text: graph("matrix.os == 'windows'"), file: 'dagrun.yml' };
    await expect(loadGraph(input, { targets: '', skip: '' })).rejects.toThrow(
      'matrix.os is never "windows".',
    );
  });

  refuses([
    [
      'a: x\nb: { run: x, if: failure() }',
      `2:18 "b" can never run: failure() only looks at the tasks that it needs, and it has none. Add "needs", such as needs: '*'.`,
    ],
  ]);
});

describe('package scripts', () => {
  const none = (at, id, script, advice) =>
    `${at} "${id}" would run nothing: no package that it selects has a "${script}" script. ${advice}`;
  refuses([
    ["biuld: { packages: '*' }", none('1:1', 'biuld', 'biuld', 'Did you mean "build"?')],
    ["t: { packages: '*', script: tset }", none('1:21', 't', 'tset', 'Did you mean "test"?')],
    [
      "t: { packages: '*', script: test --ci }",
      none(
        '1:21',
        't',
        'test --ci',
        '"script" takes only a name. For a command with arguments, write "run".',
      ),
    ],
    [
      "test: { packages: '*' }\nweb#test: { script: e2e }",
      none('2:13', 'web#test', 'e2e', 'Name another with "script", or write a command with "run".'),
    ],
  ]);

  test.each([
    ['{ env: { A: b } }', [expect.stringContaining('"web#test" would run nothing')]],
    ['{ needs: lib#test }', []],
  ])('the override %s of a package without the script', async (keys, expected) => {
    const workspace = workspaceOf({ lib: {}, web: { scripts: 'build' } });
    expect(await mistakes(`test: { packages: '*' }\nweb#test: ${keys}`, workspace)).toEqual(expected);
  });

  test('count only in the selected packages', async () => {
    const workspace = workspaceOf({ lib: {}, web: { scripts: 'build' } });
    expect(await mistakes('test: { packages: web }', workspace)).toHaveLength(1);
  });
});

describe('other ways', () => {
  refuses([
    [
      './check.sh: exit 1\nb: x',
      '1:1 "./check.sh" starts with ".", so it is a template and never runs. For a task, use the id "check-sh". For a template, give it an anchor (&name).',
    ],
    ['./check.sh:\nb: x', expect.stringContaining('use the id "check-sh"')],
    ['.net: { run: dotnet test }\nb: x', expect.stringContaining('use the id "net"')],
    [
      'a:\n  run:\n    echo start\n    npm test',
      '3:5 YAML joins these lines into one command. Write "run: |" for one command on each line, or "run: >" if they are one.',
    ],
    [
      'a: { run: x, cancels: c }\nb: { needs: a }\nc: { needs: b, run: x }',
      '1:14 "c" can never run: it waits for "a", which cancels it on ending.',
    ],
  ]);

  test.each([
    '.unused: &unused { run: x }\na: x',
    '.shared: { run: &run x }\n.settings: { timeout: 1m }\na: *run',
    'a:\n  run:\n    jest\n    --ci &&\n    echo done',
    'a:\n  run: echo a long line\n    that a tool has wrapped',
    'a: x\nb: { run: x, if: success() || failure() }',
    'g: { serial: { a: x, b: { run: x, if: failure() } } }',
    's: { run: x, service: true, cancels: b }\nb: { needs: s, run: x }',
    'p: { run: x, cancels: c }\nc: { stdin: p, run: x }',
    'guard: { run: x, if: env.STOP, cancels: b }\nb: { needs: guard, if: always(), run: x }',
  ])('accepts %j', async (text) => {
    expect(await mistakes(text)).toEqual([]);
  });
});
