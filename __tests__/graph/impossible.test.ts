// Graphs that are well written, but cannot work.
import { refuses } from './support';

describe('needs', () => {
  refuses([
    [
      "build: x\na: { run: x, needs: [biuld, 'z*', 'a*'] }",
      '2:22 "needs" names "biuld", which is not a task. Did you mean "build"?',
      '2:29 "needs" names "z*", which matches no task.',
      '2:35 "needs" names "a*", which matches no other task.',
    ],
    ['a: { run: x, needs: a }', '1:21 "a" needs itself: a → a.'],
    [
      'a: { needs: b }\nb: { needs: c }\nc: { needs: a }\nd: { needs: [a, e] }\ne: { needs: d }',
      '1:13 These tasks form a cycle, in which each needs the next: a → b → c → a.',
      '4:17 These tasks form a cycle, in which each needs the next: d → e → d.',
    ],
    [
      'g:\n  serial:\n    a: { needs: b }\n    b: x',
      '3:17 These tasks form a cycle, in which each needs the next: a → b → a.',
    ],
    ['a: { run: x, cancels: a }', '1:23 A task cannot cancel itself.'],
  ]);
});

describe('expressions', () => {
  refuses([
    [
      'a: { run: x, env: { T: { from: github.token } } }',
      '1:32 "github.token" is not passed to dagrun. Pass it in the "env" of the workflow step, and read it as env.NAME.',
    ],
    [
      'a: ./pack.sh ${{ needs.meta.outputs.version }}',
      '1:4 ${{ }} is not replaced here. Write env: { VERSION: { from: needs.meta.outputs.version } } and use "$VERSION" in the script.',
    ],
    [
      'a: echo ${{ matrix.node-version }}',
      '1:4 ${{ }} is not replaced here. Write "$MATRIX_NODE_VERSION". If the matrix is the job\'s, set that variable in the "env" of the workflow step.',
    ],
    [
      "a: { run: x, env: { T: '${{ secrets.TOKEN }}' } }",
      '1:24 ${{ }} is not replaced here. Set T in the "env" of the workflow step, then write T: { from: env.T }.',
    ],
    [
      'a:\n  run: x\n  env:\n    VERSION: ${{ github.sha }}',
      '4:14 ${{ }} is not replaced here. Write VERSION: { from: github.sha }.',
    ],
    [
      'a: gh api --token ${{ github.token }}',
      '1:4 ${{ }} is not replaced here. Set TOKEN in the "env" of the workflow step, then write env: { TOKEN: { from: env.TOKEN } } and use "$TOKEN" in the script.',
    ],
    [
      'a: { run: echo ${{ github.sha }} }',
      '1:17 ${{ }} is not replaced here. Write env: { SHA: { from: github.sha } } and use "$SHA" in the script.',
    ],
    [
      'a:\n  run: x\n  if: ${{ env.A }} && ${{ env.B }}',
      "3:7 This expression is not valid. Unexpected symbol: '${{'. Write the whole expression without ${{ }}.",
    ],
    [
      "a: { run: x, if: env.A = 'x' }",
      '1:18 This expression is not valid. Unexpected symbol: \'=\'. Compare with "==".',
    ],
    [
      'a: { run: x, if: env.A == "x" }',
      '1:18 This expression is not valid. Unexpected symbol: \'"x"\'. Text goes in single quotes.',
    ],
    [
      'a: { run: x, if: steps.a.outputs.x }',
      "1:18 This expression is not valid. Unrecognized named-value: 'steps'. Another task's values are under needs.<id>.outputs. Is it an earlier workflow step's? Pass it in the \"env\" of the workflow step, and read it as env.NAME.",
    ],
    [
      'a: { run: x, if: secrets.A }',
      '1:18 This expression is not valid. Unrecognized named-value: \'secrets\'. Pass it in the "env" of the workflow step, and read it as env.NAME.',
    ],
    [
      'a: { run: x, if: always }',
      "1:18 This expression is not valid. Unrecognized named-value: 'always'. Write always(), or 'always' for the text.",
    ],
    [
      'a: { run: x, if: sucess() }',
      '1:18 This expression is not valid. Unrecognized function: \'sucess\'. Did you mean "success"?',
    ],
    [
      'a: { run: x, if: constructor() }',
      "1:18 This expression is not valid. Unrecognized function: 'constructor'.",
    ],
    [
      '1: x\na: { run: x, needs: 1, if: needs.1.result }',
      "2:28 This expression is not valid. Unexpected symbol: '1.result'. Write the id \"1\" as needs['1'].",
    ],
    [
      'meta: x\na: { run: x, needs: meta, if: needs.mta.result }',
      '2:31 This expression reads "mta", which is not a task. Did you mean "meta"?',
    ],
    [
      'b: x\na: { run: x, env: { V: { from: needs.b.outputs.v } } }',
      '2:32 This expression reads "b", which "a" does not wait for. Add it to "needs".',
    ],
    [
      'b: x\na: { run: x, needs: b, if: needs.b.outcome }',
      '2:28 A task under "needs" has "result" and "outputs", not "outcome".',
    ],
    [
      'b: x\na: { run: x, stdin: b, if: needs.b.result }',
      '2:28 This expression reads "b", which starts together with "a" in a stream and so has no result yet.',
    ],
    [
      'a: { run: x, if: matrix.os }',
      '1:18 This expression reads "matrix", but "a" has none. Is it a value of the job\'s matrix? Pass it in the "env" of the workflow step, and read it as env.NAME.',
    ],
    [
      'a: { run: x, matrix: { node: 1 }, if: matrix.nod }',
      '1:39 The matrix of "a" has no key "nod". Did you mean "node"?',
    ],
  ]);
});

describe('matrices and groups', () => {
  refuses([
    [
      'a: { run: x, matrix: [1, 2] }',
      '1:22 "matrix" must be a mapping such as { node: [22, 24] }, not a list.',
    ],
    ['a: { run: x, matrix: { n: [] } }', '1:24 The matrix key "n" has no values.'],
    ['a: { run: x, matrix: { n: 1, exclude: { n: 1 } } }', '1:22 This matrix has no combinations.'],
    [
      'a: { run: x, matrix: { node: 1, exclude: { nod: 1 }, include: [x] } }',
      '1:44 The matrix has no key "nod" to exclude by. Did you mean "node"?',
      '1:64 Each entry of "include" must give values by key, such as { node: 24 }.',
    ],
    [
      'a: { run: x, matrix: { a-b: 1, a_b: 2 } }',
      '1:32 The matrix keys "a-b" and "a_b" would both set MATRIX_A_B.',
    ],
    [
      'g: { serial: { a: x }, run: x, parallel: { b: x } }',
      '1:24 A group cannot have "run". Set it on the tasks inside.',
      '1:32 A group is either "serial" or "parallel". Nest one inside the other.',
    ],
    ['g: { serial: [] }', '1:6 "serial" must hold tasks, written as those at the top level are.'],
  ]);
});

describe('services', () => {
  refuses([
    ['a: { run: x, ready: { port: 80 } }', '1:14 "ready" tells when a service is up. Add "service: true".'],
    [
      'a: { run: x, service: true, ready: { port: 80, log: up } }',
      '1:36 "ready" takes exactly one of port, url, log and run.',
    ],
    [
      "a: { run: x, service: true, ready: { url: 'localhost:80' } }",
      '1:43 "url" must be an http:// or https:// address, not "localhost:80".',
    ],
    [
      'a: { run: x, service: true, cache: true, on-demand: true }',
      '1:29 "cache" cannot go with "service". A service has to be running, so no stored result can replace it.',
      '1:42 "on-demand" cannot go with "service". Choose the tasks to run with "targets", which starts only the services that they need.',
    ],
    ['a: { service: true }', '1:6 A task with "service" needs a script. Add "run".'],
    [
      'db: { run: x, service: true, lock: l }\nb: { needs: db }\na: { run: x, needs: b, lock: l }',
      '3:30 The service "db" holds the lock "l" until "a" has ended, so that task could never take it.',
    ],
    [
      's: { run: x, service: true, lock: l }\nt: { run: x, service: true, lock: l }\na: { run: x, needs: [s, t] }',
      '2:35 The services "s" and "t" share the lock "l", but "a" needs both to be running.',
    ],
  ]);
});

describe('streams', () => {
  refuses([
    [
      'a: { run: x, chunk: 2, rate: 1/s }',
      '1:14 "chunk" splits the lines that a task reads. Add "stdin" with the task that writes them.',
      '1:24 "rate" throttles the lines that a task reads. Add "stdin" with the task that writes them.',
    ],
    [
      'p: x\na: { run: x, stdin: p, chunk: { lines: 2, overlap: 2 } }',
      '2:31 "overlap" must be less than "lines", or no batch would hold a new line.',
    ],
    ['p: x\na: { run: x, stdin: p, chunk: { overlap: 2 } }', '2:31 "chunk" needs "lines", "time" or both.'],
    [
      'p: { needs: [] }\na: { stdin: p }',
      '2:6 A task with "stdin" needs a script. Add "run".',
      '2:13 "p" has no script, so there is no output to read. Name the tasks that write it.',
    ],
    [
      'p: { run: x, retry: 1, service: true }\na: { run: x, stdin: p, cache: true, on-demand: true, retry: 1, delay: 1s }',
      '1:14 "p" is part of a stream, so it cannot have "retry": lines that have gone by cannot be taken back.',
      '1:24 "p" is part of a stream, so it cannot have "service": a stream has to end, and a service does not.',
      '2:24 "a" is part of a stream, so it cannot have "cache": what flows through a stream is neither hashed nor stored. Pass a file instead.',
      '2:37 "a" is part of a stream, so it cannot have "on-demand": connected tasks always start together.',
      '2:54 "a" is part of a stream, so it cannot have "retry": lines that have gone by cannot be read again. With "chunk", each batch is retried.',
      '2:64 "a" is part of a stream, so it cannot have "delay": it starts together with the tasks that it reads. Put the delay on the first of them.',
    ],
    [
      'p: { run: x, lock: l }\na: { run: x, stdin: p, lock: l }',
      '2:30 "p" and "a" run together as parts of one stream, so they cannot share the lock "l".',
    ],
    [
      'g:\n  max-parallel: 1\n  parallel:\n    p: x\n    a: { run: x, stdin: p }',
      '5:25 This stream runs 2 members of "g" together, but its "max-parallel" is 1.',
    ],
    [
      'p: { run: x, stdin: a }\na: { run: x, stdin: p }',
      '1:21 These tasks form a cycle, in which each needs or reads the next: p → a → p.',
    ],
    [
      'p: x\na: { run: x, stdin: p, needs: p }',
      '2:31 Tasks that "stdin" connects start together, so these can never start: a needs p to finish and p starts together with a.',
    ],
    [
      'p: x\nm: { needs: p }\na: { run: x, stdin: p, needs: m }',
      '3:31 Tasks that "stdin" connects start together, so these can never start: a needs m to finish, m needs p to finish and p starts together with a.',
    ],
    [
      'p: x\nq: x\na: { run: x, stdin: p, needs: q }\nb: { run: x, stdin: q, needs: p }',
      '3:31 Tasks that "stdin" connects start together, so these can never start: a needs q to finish, q starts together with b, b needs p to finish and p starts together with a.',
    ],
  ]);
});

describe('packages', () => {
  refuses([
    [
      "list: { packages: lib, run: x }\ncheck: { packages: '*', stdin: list, run: x }",
      '2:32 "web#check" has nothing to read: "list" does not run in the package.',
    ],
    [
      'build: { packages: [wbe] }',
      '1:21 No workspace package has the name or folder "wbe". Did you mean "web"?',
    ],
    ["build: { packages: '!*' }", '1:10 "packages" selects no package.'],
    [
      "a: { run: x, needs: ^b }\nb: { packages: '*', run: x }",
      '1:21 "^" means a package\'s workspace dependencies, so it only works in a task with "packages". Write "b".',
    ],
    [
      "a: x\nbuild: { packages: '*', needs: [^a, ^biuld] }",
      '2:33 "a" has no "packages", so write it without "^".',
      '2:37 "^" comes before "biuld", which is not a task. Did you mean "build"?',
    ],
    [
      'build: { packages: lib }\nweb#build: x\nlib#build: { packages: web }\nweb#deploy: x',
      '2:1 "web" is not among the packages of "build".',
      '3:14 "packages" cannot be set for one package. Set it on "build".',
      '4:1 There is no package task "deploy" to override. For a task in that package alone, write deploy: { packages: \'web\' }.',
    ],
    ["a: { run: x, packages: '*', script: y }", '1:29 "script" cannot go with "run". Keep one of them.'],
  ]);
});

describe('files', () => {
  refuses([
    [
      'a: { run: x, outputs: [../x, /../xx, ~/x] }',
      '1:24 Outputs must lie inside the root, as paths from the task\'s folder. "../x" does not.',
      '1:30 Outputs must lie inside the root, as paths from the task\'s folder. "/../xx" does not.',
      '1:38 Outputs must lie inside the root, as paths from the task\'s folder. "~/x" does not.',
    ],
    ["a: { run: x, inputs: '*/../x' }", '1:22 "*/../x" has "." or ".." after a wildcard.'],
    [
      'a: { run: x, outputs: dist/**, cache: true }\nb: { run: x, outputs: dist/types }',
      '2:23 The outputs of "a" (dist/**) and "b" (dist/types) overlap, and neither task waits for the other, so the cache cannot tell whose files are whose. Add "a" to the "needs" of "b", or \'!dist/types\' to the "outputs" of "a".',
    ],
    [
      'a: { run: x, matrix: { n: [1, 2] }, outputs: dist, cache: true }',
      '1:46 The outputs of "a/1" (dist) and "a/2" (dist) overlap, and neither task waits for the other, so the cache cannot tell whose files are whose. Give each its own files, as in dist/$MATRIX_<KEY>.',
    ],
    [
      'a: { run: x, matrix: { os: [a, b] }, outputs: dist/$MATRIX_SO }',
      '1:47 A path needs a value for MATRIX_SO in every combination of "a". Did you mean "MATRIX_OS"?',
    ],
    [
      "a: { run: x, matrix: { n: [a, ''] }, outputs: dist/$MATRIX_N }",
      '1:47 A path needs a value for MATRIX_N in every combination of "a".',
    ],
    [
      'a: { run: x, matrix: { n: [../a] }, outputs: $MATRIX_N }',
      '1:46 Outputs must lie inside the root, as paths from the task\'s folder. "../a" does not.',
    ],
    ...['\n    # - src/**', ' null', ' ~'].map((value) => [
      `a:\n  run: x\n  cache: true\n  inputs:${value}`,
      expect.stringMatching(
        /^4:\d+ "inputs" is empty. Remove it for the default, or write \[\] if the task reads no file.$/,
      ),
    ]),
    [
      "build: { packages: '*', outputs: dist/**, cache: true }\na: { run: x, outputs: 'packages/*/dist/x.js' }",
      '2:23 The outputs of "lib#build" (packages/lib/dist/**) and "a" (packages/*/dist/x.js) overlap, and neither task waits for the other, so the cache cannot tell whose files are whose. Add "lib#build" to the "needs" of "a", or \'!/packages/*/dist/x.js\' to the "outputs" of "lib#build".',
    ],
  ]);
});
