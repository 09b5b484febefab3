build: { run: sleep 0.2; touch out, inputs: dagrun.yml, outputs: out, cache: true, cancels: watchdog }
watchdog: { delay: 1m, run: exit 1 }
flaky: { run: 'test -e tried || { touch tried; exit 1; }', retry: 1 }
slow: { run: sleep 9, timeout: 300ms }
blocked: { needs: slow, run: 'true' }
list: seq 3
batches: { stdin: list, chunk: 2, run: cat }
db: { run: sleep 9, service: true }
test: { needs: [build, db], run: sleep 0.1, matrix: { n: [1] } }
unused: { run: 'true', on-demand: true }
