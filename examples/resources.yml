# yaml-language-server: $schema=../schema.json
# Takes two slots, because it keeps two cores busy.
compile:
  weight: 2
  run: echo 'Compiled' && sleep 0.2

# Waits until the machine has this much memory that no other task has claimed.
bundle:
  memory: 1GB
  run: echo 'Bundled' && sleep 0.2

# These two share a database, so they run one at a time, in either order.
test-orders:
  lock: database
  run: echo 'Orders pass' && sleep 0.2
test-users:
  lock: database
  run: echo 'Users pass' && sleep 0.2
