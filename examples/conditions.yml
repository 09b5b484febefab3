# yaml-language-server: $schema=../schema.json
# `if` takes a GitHub expression. Set BREAK=1 to see the failure hook run.
changes: echo 'docs=false' >> "$GITHUB_OUTPUT"

docs:
  needs: changes
  if: needs.changes.outputs.docs == 'true'
  run: echo 'Built the docs'

test: test -z "$BREAK"

diagnose:
  needs: test
  if: failure()
  run: echo 'Collected the logs of the failed tests'

clean-up:
  needs: [test, diagnose]
  if: always()
  run: echo 'Cleaned up'
