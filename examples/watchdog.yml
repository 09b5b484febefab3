# yaml-language-server: $schema=../schema.json
# The watchdog shows what is going on after ten minutes, unless the tests have ended and cancelled it.
# While it waits it holds no slot, and `dagrun status watchdog` shows its time left.
tests:
  cancels: watchdog
  run: sleep 0.5 && echo 'All tests pass'

watchdog:
  delay: 10m
  run: |
    echo '::warning::The tests have run for ten minutes'
    ps -ef
