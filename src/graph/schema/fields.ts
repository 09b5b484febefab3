// The keys of a task. The types, the checks and schema.json all come from here.
import * as values from './field-values';
import { suggestKey } from './key-suggestions';
import { matrix } from './matrix';
import type { Value } from '../parse/tree';
import {
  boolean,
  described,
  list,
  located,
  mapped,
  optionalText,
  record,
  script,
  text,
  wholeNumber,
  type Fields,
  type Reader,
} from './readers';

/** A group's members are read as the graph itself is. */
const members: Reader<Value> = {
  schema: { allOf: [{ $ref: '#/definitions/tasks' }] },
  read: (value) => value,
};

const FIELDS = {
  id: described("The task's id, where tasks are written as a list.", located('an id')),
  run: described('The script. A task without one only joins what it needs.', script),
  name: described(
    'The name shown in logs and summaries.',
    mapped(optionalText('a text'), (name) => name.trim().replace(/\s+/g, ' ')),
  ),
  needs: described(
    'Tasks that must finish first. "*" matches any text; "^id" is that task in workspace dependencies.',
    values.ids,
  ),
  env: described('Variables for the script: a text, or { from: expression }.', values.env),
  shell: described('The shell, as in a workflow step.', values.shell),
  'working-directory': described(
    'The folder that the script runs in.',
    mapped(optionalText('a folder'), (folder) => folder || '.'),
  ),
  priority: described('Among ready tasks, a higher priority starts first.', values.priority),
  timeout: described('The longest that one attempt may take, such as 5m.', values.positiveDuration),
  'timeout-minutes': described('The timeout, in minutes.', values.minutes),
  'continue-on-error': described('If the task fails, its dependents still run and the run passes.', boolean),
  if: described('A GitHub expression that decides whether the task runs.', values.condition),
  retry: described('Extra attempts after a failure.', values.retry),
  delay: described('How long to wait once its needs are met.', values.duration),
  cancels: described('Tasks to cancel when this one ends.', values.ids),
  weight: described('How many slots the task takes.', wholeNumber(1)),
  memory: described('The memory that the task needs, such as 3GB.', values.size),
  lock: described(
    'Names that only one running task may hold at a time.',
    values.words('a name or a list of them'),
  ),
  service: described('The script keeps running until its last descendant ends.', boolean),
  ready: described('How to tell that a service is ready.', values.ready),
  matrix: described('One task for each combination of values.', matrix),
  'for-each': described(
    'One task for each matching file, or folder if the glob ends in "/", with its path in MATRIX_PATH.',
    values.forEach,
  ),
  serial: described('Nested tasks that run in order.', members),
  parallel: described('Nested tasks that run side by side.', members),
  'max-parallel': described('How many members, or batches, may run at once.', wholeNumber(1)),
  stdin: described('Tasks whose standard output this one reads as it is written.', values.ids),
  chunk: described('Runs the script once for each batch of input lines.', values.chunk),
  rate: described('The most lines, or batches, in a period, such as 5/s.', values.rate),
  packages: described(
    'One task for each workspace package with such a name or folder. "!" excludes.',
    list(located("a package's name or folder, or a list of them")),
  ),
  script: described(
    "The package script to run. The default is the task's id.",
    text('the name of a package script'),
  ),
  inputs: described(
    'Globs of the files that the task reads. A leading "/" starts at the root, and "!" excludes.',
    values.inputs,
  ),
  outputs: described('Globs of the files that the task writes.', values.outputs),
  cache: described('Skips the task when nothing that it depends on has changed.', values.cache),
  'on-demand': described('Runs only when named as a target, or when a descendant has to run.', boolean),
};

export type Key = keyof typeof FIELDS;
export type Spec = Fields<typeof FIELDS>;

export const taskFields: Reader<Spec> = record('a script or a mapping', FIELDS, suggestKey);

export function isKey(name: string): name is Key {
  return Object.hasOwn(FIELDS, name);
}
