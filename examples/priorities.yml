# yaml-language-server: $schema=../schema.json
# Higher priority goes first, then file order.
# On one slot, `dagrun -j 1 -f examples/priorities.yml`, these run as 3, 6, 2, 4, 1, 5.
1: { priority: low, run: echo 'Update the badges' }
2: { priority: medium, run: echo 'Run the unit tests' }
3: { priority: high, run: echo 'Check the types' }
4: { priority: medium, run: echo 'Build the docs' }
5: { priority: low, run: echo 'Count the lines' }
6: { priority: high, run: echo 'Lint' }
