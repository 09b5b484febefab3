# Lint, build and test a Node project in one job, as concurrently as their needs allow.
name: Checks
on: [push, pull_request]
permissions:
  contents: read
jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - uses: OWNER/dagrun@v1
        with:
          tasks: |
            install: npm ci
            lint:  { needs: install, run: npm run lint }
            build: { needs: install, run: npm run build }
            test:  { needs: build,   run: npm test }
