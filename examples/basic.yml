# yaml-language-server: $schema=../schema.json
# A small pipeline. Each task starts as soon as the tasks it needs have passed.
install: echo 'Installed' && sleep 0.2
lint: { needs: install, run: echo 'No lint found' && sleep 0.8 }
build: { needs: install, run: echo 'Built' && sleep 0.4 }
test: { needs: build, run: echo 'All tests pass' && sleep 0.5 }
package: { needs: [lint, test], run: echo 'Packaged' }
