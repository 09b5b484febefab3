// `$MATRIX_<KEY>` in the paths of a task, which no shell gets to replace.
import { spanOf, type Definition } from '../schema/definitions';
import { matrixVariables, type Combination } from '../schema/matrix';
import type { Text } from '../parse/tree';
import type { Source, Span } from '../parse/source';
import { didYouMean, quoted } from '../wording';

const VARIABLE = String.raw`\$(MATRIX_[\p{L}\p{N}_]+)|\$\{(MATRIX_[\p{L}\p{N}_]+)\}`;

/** The definition with one combination's values in `working-directory`, `inputs` and `outputs`. */
export function withMatrixPaths(
  definition: Definition,
  combination: Combination,
  source: Source,
): Definition {
  const fill = (path: string, at: Span): string =>
    path.replace(new RegExp(VARIABLE, 'gu'), (written, bare: string | undefined, braced: string) => {
      const name = bare ?? braced;
      const variables = new Map(matrixVariables(combination));
      const value = variables.get(name);
      // Without a value, `dist/$MATRIX_NAME` would claim all of `dist`.
      if (value) return value;
      const advice = variables.has(name) ? '' : didYouMean(name, variables.keys());
      source.report(
        at,
        `A path needs a value for ${name} in every combination of ${quoted(definition.id.text)}.${advice}`,
      );
      return written;
    });
  const fillGlob = (glob: Text): Text => ({ ...glob, text: fill(glob.text, glob) });

  const { id, spec } = definition;
  const directory = spec['working-directory'];
  return {
    id,
    spec: {
      ...spec,
      'working-directory': directory && fill(directory, spanOf(definition, 'working-directory')),
      inputs: spec.inputs?.map(fillGlob),
      outputs: spec.outputs?.map(fillGlob),
    },
  };
}
