# yaml-language-server: $schema=../schema.json
# One task for each example workflow, with ids such as check/examples/workflows/service.yml.
check:
  for-each: examples/workflows/*.yml
  run: grep -q runs-on "$MATRIX_PATH" && echo "$MATRIX_PATH names a runner"
