const MOST_CHARACTERS = 6000;

/** Gives a function that keeps the end of what the current test's processes print. environment.cjs shows it on a failure. */
export function transcript() {
  const test = expect.getState().currentTestIdentity?.() ?? {};
  return (text) => (test.transcript = ((test.transcript ?? '') + text).slice(-MOST_CHARACTERS));
}
