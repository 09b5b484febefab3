// The runner gives an action some variables that a `run:` step does not get. Tasks do not get them either.
import { withoutVariables } from '../execute/environment';
import type { Variables } from '../system/variables';

/** The inputs of action.yml. Any other `INPUT_*` variable is the user's own. */
const INPUTS = `tasks file targets skip secrets concurrency fail-fast working-directory shell logs title
  summary affected cache observe ignore-env comment token mode shards reports plan
  matrix-context`.split(/\s+/);

const CACHE_CREDENTIALS = [
  'ACTIONS_RUNTIME_TOKEN',
  'ACTIONS_RUNTIME_URL',
  'ACTIONS_RESULTS_URL',
  'ACTIONS_CACHE_URL',
  'ACTIONS_CACHE_SERVICE_V2',
  'ACTIONS_CACHE_MODE',
];

/** `env` is what every task sees. A task that uses the cache service itself, as sccache does, asks for `withheld`. */
export function taskVariables(actionEnv: Variables): { env: Variables; withheld: Variables } {
  const inputs = INPUTS.map((name) => `INPUT_${name.toUpperCase()}`);
  return {
    env: withoutVariables(actionEnv, [...inputs, ...CACHE_CREDENTIALS]),
    withheld: Object.fromEntries(
      Object.entries(actionEnv).filter(([name]) => CACHE_CREDENTIALS.includes(name)),
    ),
  };
}
