import { tasksOf, workspaceOf } from './support';

const PASSING = { success: true, failure: false, cancelled: false };
const FAILING = { success: false, failure: true, cancelled: false };
const contexts = () => ({
  github: { ref: 'refs/heads/main', event: { pull_request: { draft: false } } },
  runner: { os: 'Linux' },
});

function scope({ tasks = {}, env = {}, status = PASSING } = {}) {
  return { task: (id) => ({ result: 'success', outputs: {}, ...tasks[id] }), env, status };
}

const ANCESTORS =
  'far: x\nconstructor: x\nm: { run: x, matrix: { n: [1, 2] } }\nnear: { needs: [far, constructor] }\n';

async function expression(text, keys = 'needs: [near, m]') {
  const tasks = await tasksOf(
    `${ANCESTORS}t: { run: x, ${keys}, env: { V: { from: ${JSON.stringify(text)} } } }`,
    { contexts },
  );
  return Object.values(tasks).at(-1).env.V;
}

test.each([
  ['needs.far.outputs.Version', '1.0 "$(x)"\n'],
  ["needs['far']['outputs'].missing", ''],
  ['needs.constructor.outputs.constructor', 'own'],
  ["join(needs.*.result, ' ')", 'success success failure'],
  ["format('{0} {1}', needs.far.result, join(needs.*.result))", 'skipped success,success,failure'],
  ['needs.m.result', 'failure'],
  ["needs['m/1'].result", 'success'],
  ['needs.m.outputs', '{"a":"second","b":"kept"}'],
  ['needs[env.WHICH].result', 'failure'],
  ['env.TOKEN', 'secret'],
  ["env.MISSING || 'default'", 'default'],
  ["github.ref == 'REFS/heads/main' && runner.os", 'Linux'],
  ['github.event.pull_request.draft', 'false'],
])('%s', async (text, value) => {
  const tasks = {
    far: { result: 'skipped', outputs: { version: '1.0 "$(x)"\n' } },
    constructor: { outputs: { constructor: 'own' } },
    'm/1': { outputs: { a: 'first', b: 'kept' } },
    'm/2': { result: 'failure', outputs: { a: 'second', b: '' } },
  };
  expect((await expression(text)).text(scope({ tasks, env: { TOKEN: 'secret', WHICH: 'm' } }))).toBe(value);
});

test.each([
  ['needs.far.result', ['far']],
  ['needs.m.outputs.a', ['m/1', 'm/2']],
  ['toJSON(needs)', ['near', 'm/1', 'm/2']],
  ['contains(needs.*.result, (needs).far.result)', ['near', 'm/1', 'm/2', 'far']],
  ['env.A', []],
])('%s reads %j', async (text, reads) => {
  expect((await expression(text)).reads).toEqual(reads);
});

test.each([
  ['success cancelled', 'cancelled'],
  ['cancelled failure', 'failure'],
  ['skipped success', 'success'],
  ['skipped skipped', 'skipped'],
])('members that ended in %s give %s', async (results, result) => {
  const tasks = Object.fromEntries(
    results.split(' ').map((each, index) => [`m/${index + 1}`, { result: each }]),
  );
  expect((await expression('needs.m.result')).text(scope({ tasks }))).toBe(result);
});

test('what cannot be evaluated throws', async () => {
  const [json, computed] = [await expression('fromJSON(env.A)'), await expression('needs[env.A].result')];
  expect(() => json.text(scope({ env: { A: '{' } }))).toThrow(/JSON/);
  expect(() => computed.text(scope({ env: { A: 'far' } }))).toThrow('"far" is not among the needs of "t"');
});

test.each([
  ['false', '!matrix.v'],
  ["'false'", 'matrix.v && true'],
  ['20', 'matrix.v > 9'],
  ['3.10', "format('{0}', matrix.v) == '3.10'"],
  ['{ os: [arm] }', "matrix.v.os[0] == 'arm'"],
])('with the matrix value %s, %s', async (value, text) => {
  expect((await expression(text, `matrix: { v: [${value}] }`)).text(scope())).toBe('true');
});

test.each([
  ['true', true, false],
  ['false', false, false],
  ["${{ env.A == 'false' }}", true, false],
  ['env.A', true, false],
  ['always()', true, true],
  ['failure()', false, true],
  ["'!Cancelled()'", true, true],
  ["env.A != 'failure()'", true, false],
])('if: %s', async (text, afterSuccess, afterFailure) => {
  const { t } = await tasksOf(`a: x\nt:\n  needs: a\n  run: x\n  if: ${text}`);
  const holds = (status) => t.condition.holds(scope({ status, env: { A: 'false' } }));
  expect([holds(PASSING), holds(FAILING)]).toEqual([afterSuccess, afterFailure]);
});

test("a group's condition and a member's must both hold", async () => {
  const { t } = await tasksOf('g: { if: always(), parallel: { t: { run: x, if: env.A || env.B } } }');
  expect(t.condition).toMatchObject({ source: '(always()) && (env.A || env.B)', checksStatus: true });
  expect([{ B: '1' }, {}].map((env) => t.condition.holds(scope({ status: FAILING, env })))).toEqual([
    true,
    false,
  ]);
});

test("between package tasks an id reads the same package's", async () => {
  const tasks = await tasksOf(
    "build: { packages: '*' }\ntest: { packages: '*', needs: build, if: needs.build.outputs.x }",
    workspaceOf({ a: {}, b: {} }),
  );
  expect(tasks['b#test'].condition.reads).toEqual(['b#build']);
});
