// Adds what dagrun printed to the message of a test that fails, since a status alone does not say why a task failed.
const { TestEnvironment } = require('jest-environment-node');

module.exports = class extends TestEnvironment {
  handleTestEvent({ name, test }) {
    if (name === 'test_fn_failure' && test.transcript)
      test.errors.push({ stack: `Its processes printed:\n\n${test.transcript}` });
  }
};
