# Build and test the packages that a pull request can affect, with cached results and a timing comment.
name: Monorepo
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
  pull-requests: write
jobs:
  packages:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - uses: OWNER/dagrun@v1
        with:
          affected: true
          comment: true
          tasks: |
            install: { run: npm ci, inputs: [package-lock.json, .npmrc], on-demand: true }
            build:   { packages: '*', needs: [install, ^build], outputs: dist/**, cache: true }
            test:    { packages: '*', needs: build, cache: true }
