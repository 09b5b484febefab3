// Keys of one task that cannot go together, or that mean nothing alone.
import { spanOf, type Definition } from './definitions';
import { isKey, type Key } from './fields';
import { matrixVariables } from './matrix';
import type { Source } from '../parse/source';
import { quoted } from '../wording';

const GROUP_KEYS = new Set<Key>([
  'id',
  'name',
  'needs',
  'if',
  'env',
  'shell',
  'working-directory',
  'max-parallel',
  'serial',
  'parallel',
]);

const CONFLICTS: readonly (readonly [Key, Key, string])[] = [
  ['timeout-minutes', 'timeout', 'Keep one of them.'],
  ['script', 'run', 'Keep one of them.'],
  ['cache', 'service', 'A service has to be running, so no stored result can replace it.'],
  [
    'on-demand',
    'service',
    'Choose the tasks to run with "targets", which starts only the services that they need.',
  ],
];

const REQUIREMENTS: readonly (readonly [Key, readonly Key[], string])[] = [
  ['ready', ['service'], '"ready" tells when a service is up. Add "service: true".'],
  [
    'chunk',
    ['stdin'],
    '"chunk" splits the lines that a task reads. Add "stdin" with the task that writes them.',
  ],
  [
    'rate',
    ['stdin'],
    '"rate" throttles the lines that a task reads. Add "stdin" with the task that writes them.',
  ],
  [
    'script',
    ['packages'],
    '"script" names a package script, and needs "packages". For a shell script, write "run".',
  ],
  [
    'max-parallel',
    ['matrix', 'for-each', 'packages', 'chunk'],
    '"max-parallel" limits a matrix, a group, a package task or the batches of "chunk", and this task has none of those.',
  ],
];

export function checkKeys(definition: Definition, source: Source): void {
  if (definition.members) checkGroup(definition, source);
  else checkTask(definition, source);
}

function checkTask(definition: Definition, source: Source): void {
  const { id, spec } = definition;
  const report = (key: Key, message: string): void => source.report(spanOf(definition, key), message);
  for (const [key, other, advice] of CONFLICTS) {
    if (spec[key] && spec[other]) report(key, `"${key}" cannot go with "${other}". ${advice}`);
  }
  if (spec['for-each'] && spec.matrix?.some((each) => matrixVariables(each).has('MATRIX_PATH')))
    report(
      'for-each',
      '"for-each" sets MATRIX_PATH, so the matrix cannot have the key "path". Rename that key.',
    );
  if (spec.hasErrors) return;
  for (const [key, required, message] of REQUIREMENTS) {
    if (spec[key] && !required.some((other) => (other === 'stdin' ? spec.stdin?.length : spec[other])))
      report(key, message);
  }
  if (spec.run !== undefined || spec.packages || spec.script) return;
  const needsScript = (['service', 'stdin', 'cache'] as const).find((key) => spec[key]);
  if (needsScript) report(needsScript, `A task with "${needsScript}" needs a script. Add "run".`);
  else if (!spec.needs && !spec.delay && !spec.cancels) {
    source.report(
      id,
      `The task ${quoted(id.text)} has nothing to do. Give it a script with "run", or "needs" to join other tasks.`,
    );
  }
}

function checkGroup({ spec }: Definition, source: Source): void {
  for (const [name, { key }] of spec.written) {
    if (name === 'parallel' && spec.serial) {
      source.report(key, 'A group is either "serial" or "parallel". Nest one inside the other.');
    } else if (isKey(name) && !GROUP_KEYS.has(name)) {
      source.report(key, `A group cannot have "${name}". Set it on the tasks inside.`);
    }
  }
}
