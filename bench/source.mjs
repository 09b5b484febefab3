// For suites that call the engine directly, on a simulated clock, and so cannot go through dist/.
import { createRequire } from 'node:module';
import { transformFileSync } from '@swc/core';

const require = createRequire(import.meta.url);

require.extensions['.ts'] = (module, file) => {
  const options = {
    jsc: { parser: { syntax: 'typescript' }, target: 'es2024' },
    module: { type: 'commonjs' },
  };
  module._compile(transformFileSync(file, options).code, file);
};

/** A module of src/, such as `schedule/forecast/simulate`. */
export const source = (name) => require(`../src/${name}.ts`);
