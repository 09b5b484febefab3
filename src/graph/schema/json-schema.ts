import { ID } from './definitions';
import { taskFields } from './fields';
import { SCALAR, type Schema } from './readers';

const TASK = { $ref: '#/definitions/task' };

/** What schema.json holds. It cannot see ids, so loops and unknown needs are left to `dagrun plan`. */
export const graphSchema: Schema = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  title: 'dagrun task graph',
  allOf: [{ $ref: '#/definitions/tasks' }],
  definitions: {
    tasks: {
      anyOf: [
        {
          type: 'object',
          minProperties: 1,
          propertyNames: { pattern: ID.source },
          patternProperties: {
            '^\\.': { description: 'A template for anchors and merge keys, not a task.' },
          },
          additionalProperties: { anyOf: [{ description: 'The script.', ...SCALAR }, TASK] },
        },
        { type: 'array', minItems: 1, items: { type: 'object', required: ['id'], allOf: [TASK] } },
      ],
    },
    task: taskFields.schema,
  },
};
