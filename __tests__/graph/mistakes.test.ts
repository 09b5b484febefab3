// Mistakes in how a graph is written.
import { mistakes, refuses } from './support';

describe('text that YAML misreads', () => {
  refuses([
    [
      'a: echo a: b\nb: x: y',
      '1:4 YAML reads ": " inside this value as the start of a mapping. Put the whole value in quotes, or on its own line under "|".',
      '2:4 YAML reads ": " inside this value as the start of a mapping. Put the whole value in quotes, or on its own line under "|".',
    ],
    ['a:\n\trun: x\n\tneeds: b', '2:1 YAML does not allow tabs as indentation. Use spaces.'],
    ['a:\n  needs: *', '2:10 YAML reads a leading "*" as an alias. Put the whole value in quotes.'],
    ['a:\n  inputs: **/*.ts', '2:11 YAML reads a leading "*" as an alias. Put the whole value in quotes.'],
    [
      'a:\n  needs: [*build]',
      '2:11 No anchor &build is complete before this alias. If it is a pattern, put it in quotes.',
    ],
    [
      '.base: &base {}\na: { <<: *bsae }',
      '2:10 No anchor &bsae is complete before this alias. Did you mean "base"?',
    ],
    [
      'a: &x { run: *x }',
      '1:14 No anchor &x is complete before this alias. If it is a pattern, put it in quotes.',
    ],
    [
      'a:\n  if: !cancelled() && x',
      '2:7 YAML reads a leading "!" as a tag. Put the whole value in quotes.',
      '2:23 YAML reads a leading "&" as an anchor. Put the whole value in quotes.',
    ],
    ['a: ! grep x y', '1:4 YAML reads a leading "!" as a tag. Put the whole value in quotes.'],
    ['a: & "C:/x.exe"', '1:4 YAML reads a leading "&" as an anchor. Put the whole value in quotes.'],
    ['a: > out.txt', '1:6 YAML reads a leading ">" as the start of a block. Put the whole value in quotes.'],
    [
      'a:\n  run: [ -f x ]',
      '2:8 "run" must be a script, not a list. YAML reads a leading "[" as the start of one. Put the whole value in quotes, or on its own line under "|".',
    ],
    [
      'a: [ -f x ] && echo',
      '1:13 YAML reads a leading "[" as the start of a list. Put the whole value in quotes.',
    ],
    ['a: { run: echo ${HOME} }', '1:17 Inside { } or [ ], a value that holds "{" must be in quotes.'],
    ['a:\n  packages: @x/y', '2:13 A YAML value cannot start with "@". Put the whole value in quotes.'],
    [
      'a: "./my tool" --check',
      '1:16 YAML ends this value at its closing quote. Put the whole value in quotes, or on its own line under "|".',
    ],
    [
      'a: echo "fixes #12"',
      '1:4 YAML reads " #" as the start of a comment, which cuts this value short. Put the whole value in quotes, or on its own line under "|".',
    ],
    [
      'a: "C:\\dir"',
      '1:7 Inside double quotes a backslash starts an escape. Double it, or use single quotes.',
    ],
    ['a:\n  run: "x\nb: y', '2:8 This quote is never closed.'],
    ['a: { run: x\nb: y', '2:1 A "{" before this point is never closed.'],
    [
      'a:\n  run: x\n needs: b',
      '3:2 This line does not line up with the entries above it. Check its indentation.',
    ],
    [
      'a: x\n  needs: b',
      '1:4 This value runs on into a key below it. Line that key up with this one, or move this value under "run:".',
    ],
    ['a: x\n- b: y', '2:1 This list item stands among keys, or does not line up with the items above it.'],
    [
      'a: |\necho x',
      '2:1 Expected "key: value" here. If this line belongs to a script, indent it under "|".',
    ],
    ['a:\n  run:\u00A0x', '2:3 A no-break or wide space follows the ":" of this key. Use an ordinary space.'],
    ['a:\n  run：x', '2:3 This is a full-width colon. A key ends with ":" and a space.'],
    ['// tasks\na: x', '1:1 A comment starts with "#".'],
    ['```yaml\na: x', '1:1 This is a Markdown fence. Remove the line.'],
    ['a:\n  run:echo', '2:3 A space must follow the ":" of a key.'],
    ['a:\n  needs: b\n  run:x\nb: x', '3:3 A space must follow the ":" of a key.'],
    [
      'a: { needs: b, c }\nb: x',
      '1:16 Unknown key "c". Inside { } a comma ends the value: put a list in [ ], and a text with a comma in quotes.',
    ],
    [
      'a: { needs: b run: x }',
      '1:13 YAML reads ": " or "- " here as structure. Add the missing comma, or put the value in quotes.',
    ],
    ['a: x\n---\nb: y', '2:1 A graph is one YAML document. Remove this "---".'],
    ['a: x\n=======\nb: y', '2:1 This is left over from a merge conflict.'],
    ['a\u0000:\u0000 \u0000x\u0000', 'The graph is not UTF-8 text; it looks like UTF-16. Save it as UTF-8.'],
    ['a: echo caf\uFFFD', '1:4 This holds bytes that are not UTF-8. Save the graph as UTF-8.'],
    ['a: { run: x, <<: b }', '1:18 "<<" merges mappings, such as <<: *defaults.'],
  ]);
});

describe('the shape of the graph', () => {
  refuses([
    ['# nothing yet', 'The graph has no tasks. Write one as "id: script", such as "test: npm test".'],
    ['npm test', '1:1 Expected tasks, not the text "npm test". Write each as "id: script".'],
    [
      'tasks:\n  a: x',
      '1:1 Tasks go at the top level of the graph. Remove "tasks:" and keep only the tasks under it.',
    ],
    [
      'on: push\njobs:\n  a: {}',
      '2:1 Tasks go at the top level of the graph. Remove "jobs:" and keep only the tasks under it.',
    ],
    [
      'steps:\n  - run: x',
      '1:1 Tasks go at the top level of the graph. Remove "steps:" and keep only the tasks under it.',
    ],
    [
      'env: { A: b }\na: x',
      '1:1 "env" stands where a task should. Set variables on a task, on a group, or on the workflow step.',
    ],
    ['a: x\nneeds: a', '2:1 "needs" stands where a task should. Indent it under its task, beside "run".'],
    [
      '- name: Run tests\n  run: x\n- a: x\n- echo',
      '1:3 A task in a list needs an "id". "name" is only shown: add "id: run-tests".',
      '3:3 A task in a list needs an "id". If that is "a", remove the "-" before it.',
      '4:3 A task in a list needs an "id". Write { id: …, run: … }, or a mapping of "id: script" lines without "-".',
    ],
    [
      'a:\n  - echo 1',
      '2:3 The task "a" is a list. Write its keys without "-", a script of several lines under "|", or nested tasks under "serial".',
    ],
    [
      'a:\n  run:\n    - echo 1',
      '3:5 "run" must be a script, not a list. Write "run: |" and then one command on each line.',
    ],
    [
      'a:\nb: { name: B }',
      '1:1 The task "a" has nothing to do. Give it a script with "run", or "needs" to join other tasks.',
      '2:1 The task "b" has nothing to do. Give it a script with "run", or "needs" to join other tasks.',
    ],
    ['a: x\nb: x\na: y', '3:1 "a" is already defined on line 1.'],
    ['a: x\ng: { serial: { a: y } }', '2:16 "a" is already defined on line 1.'],
    ['a: { run: x, run: y }', '1:14 "run" is already defined on line 1.'],
    ['a: { id: b, run: x }', '1:10 This task already has the id "a". Remove "id", or use "name".'],
    [
      'Unit tests: x\n"!a": x\n"": x',
      '1:1 The id "Unit tests" could not be named as a target: an id cannot hold spaces, commas or "*". Use "unit-tests", with "name" for the text to show.',
      '2:1 The id "!a" could not be named as a target: an id cannot start with "!" or "^". Use "a", with "name" for the text to show.',
      '3:1 This task has an empty id.',
    ],
    [
      'a: x\n\u00A0b: x',
      '2:1 This id holds the invisible character U+00A0. Remove it, or indent with ordinary spaces.',
    ],
    ['a/1: x\na: { run: x, matrix: { n: 1 } }', '2:1 Two tasks get the id "a/1". Rename "a".'],
  ]);
});

describe('keys and values', () => {
  refuses([
    [
      'a:\n  depends_on: b\n  dependsOn: b\n  deps: b\n  dependencies: b',
      '2:3 Unknown key "depends_on". Did you mean "needs"?',
      '3:3 Unknown key "dependsOn". Did you mean "needs"?',
      '4:3 Unknown key "deps". Did you mean "needs"?',
      '5:3 Unknown key "dependencies". Did you mean "needs"?',
    ],
    [
      'a: { run: x, uses: actions/checkout@v7 }',
      '1:14 Unknown key "uses". A task runs a script and cannot use an action. Put the action in a workflow step before or after this one, or call its command line with "run".',
    ],
    [
      'a: { run: x, timeot: 1m, zzz: 1 }',
      '1:14 Unknown key "timeot". Did you mean "timeout"?',
      '1:26 Unknown key "zzz".',
    ],
    [
      'a: { run: x, retry: { times: 2 } }',
      '1:23 Unknown key "times". The keys here are count, delay and backoff.',
    ],
    ['a:\n  needs: b, c*', '2:10 Write "needs" as a list: [b, c*].'],
    ['a: { run: x, needs: { b: c } }', '1:21 "needs" must be a task id or a list of them, not a mapping.'],
    [
      'a: { run: x, timeout: 10 }',
      '1:23 "timeout" must be a duration such as 500ms, 30s or 1m30s (24 days at most), not "10".',
    ],
    ['a: { run: x, timeout: 0s }', '1:23 "timeout" must be longer than zero.'],
    [
      'a: { run: x, priority: urgent }',
      '1:24 "priority" must be high, medium, low or a whole number, not "urgent".',
    ],
    ['a: { run: x, weight: 1.5 }', '1:22 "weight" must be a whole number, 1 or more, not "1.5".'],
    ['a: { run: x, memory: 512 }', '1:22 "memory" must be a size such as 512MB or 3GB, not "512".'],
    ['a: { run: x, continue-on-error: yes }', '1:33 "continue-on-error" must be true or false, not "yes".'],
    [
      'a: { run: x, shell: zsh }',
      '1:21 The shell "zsh" is not bash, sh, pwsh, powershell, cmd or python. Any other must be a command with {0} where the script\'s path goes, such as "zsh {0}".',
    ],
    ['a: { run: x, env: [A=1] }', '1:19 "env" must be a mapping such as { NAME: value }, not a list.'],
    [
      'a: { run: x, env: { A=1, B: [x], C: {} } }',
      '1:21 "A=1" cannot name a variable. Write NAME: value.',
      '1:29 "B" must be a text or { from: expression }, not a list.',
      '1:37 Write { from: expression }, or put the value in quotes.',
    ],
    ['a: { run: x, if:  }', '1:19 "if" is empty. It must be an expression such as always().'],
    ['a: "x\\0"', '1:4 "a" cannot hold a NUL character.'],
    ['a: { run: x, retry: { delay: 1s } }', '1:21 "retry" needs a "count" of extra attempts.'],
    [
      'a: { run: x, retry: { count: 1, backoff: 2 } }',
      '1:21 "backoff" multiplies a "delay", and there is none.',
    ],
    [
      'a: { run: x, outputs: { version: x } }',
      '1:23 "outputs" lists the files that a task writes. Values need no declaring: write them to "$GITHUB_OUTPUT".',
    ],
    [
      'a: { run: x, timeout: 1m, timeout-minutes: 1 }',
      '1:27 "timeout-minutes" cannot go with "timeout". Keep one of them.',
    ],
    [
      'a: { run: x, max-parallel: 2 }',
      '1:14 "max-parallel" limits a matrix, a group, a package task or the batches of "chunk", and this task has none of those.',
    ],
    [
      'a: { script: build }',
      '1:6 "script" names a package script, and needs "packages". For a shell script, write "run".',
    ],
  ]);
});

describe('characters that only look right', () => {
  refuses([
    [
      '- id:\u00A0a\n  run: x',
      '1:3 A no-break or wide space follows the ":" of this key. Use an ordinary space.',
    ],
    ['- id:a\n  run: x', '1:3 A space must follow the ":" of a key.'],
    ['lib: x\na: { needs: ｌｉｂ }', '2:13 "needs" names "ｌｉｂ", which is not a task. Did you mean "lib"?'],
  ]);
});

test('a pasted step without an id has its other mistakes reported too', async () => {
  expect(await mistakes('- uses: actions/checkout@v7')).toEqual([
    '1:3 A task in a list needs an "id".',
    expect.stringContaining('1:3 Unknown key "uses". A task runs a script'),
  ]);
});
