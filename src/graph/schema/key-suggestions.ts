// Keys that people bring from workflows and other task runners, and what they are here.
const ADVICE: readonly (readonly [keys: string, advice: string])[] = [
  ['dependson depends deps dependencies requires after', 'Did you mean "needs"?'],
  [
    'uses with',
    'A task runs a script and cannot use an action. Put the action in a workflow step before or after this one, or call its command line with "run".',
  ],
  ['cmd cmds command commands exec', 'Did you mean "run"?'],
  ['cwd dir directory workdir workingdir', 'Did you mean "working-directory"?'],
  ['environment variables vars', 'Did you mean "env"?'],
  ['when condition', 'Did you mean "if"?'],
  ['retries attempts', 'Did you mean "retry"?'],
  ['allowfailure ignoreerror', 'Did you mean "continue-on-error"?'],
  ['desc description label title', 'Did you mean "name"?'],
  ['sources files', 'Did you mean "inputs"?'],
  ['generates', 'Did you mean "outputs"?'],
  ['background persistent', 'Did you mean "service"?'],
  ['steps tasks', 'Put nested tasks under "serial" or "parallel".'],
  ['for each foreach', 'Did you mean "for-each"?'],
  ['strategy', 'Write "matrix" and "max-parallel" directly in the task.'],
  ['runson container', 'Every task runs on the runner of the job that starts dagrun.'],
  ['failfast', 'It is a setting of the whole run: the input "fail-fast", or --fail-fast.'],
];

export function suggestKey(key: string): string | undefined {
  const folded = key.toLowerCase().replace(/[-_ ]/g, '');
  return ADVICE.find(([keys]) => keys.split(' ').includes(folded))?.[1];
}
