import type { Variables } from '../system/variables';

/** What a task wrote to GITHUB_OUTPUT, GITHUB_ENV and GITHUB_PATH. */
export interface Values {
  readonly outputs: Variables;
  readonly env: Variables;
  /** In the order written: later ones go earlier in PATH. */
  readonly path: readonly string[];
}

export const NO_VALUES: Values = { outputs: {}, env: {}, path: [] };
