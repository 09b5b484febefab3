# The committed Action on each hosted platform, with each of that platform's shells.
name: Platforms
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  action:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5

      - id: shells
        uses: ./
        with:
          title: Shells
          tasks: |
            default:
              run: node -e "fs.appendFileSync(process.env.GITHUB_OUTPUT, 'ran=yes')"
            bash:
              shell: bash
              run: echo ran=yes >> "$GITHUB_OUTPUT"
            sh:
              if: runner.os != 'Windows'
              shell: sh
              run: echo ran=yes >> "$GITHUB_OUTPUT"
            pwsh:
              shell: pwsh
              run: Add-Content $env:GITHUB_OUTPUT ran=yes
            powershell:
              if: runner.os == 'Windows'
              shell: powershell
              run: Add-Content $env:GITHUB_OUTPUT ran=yes
            cmd:
              if: runner.os == 'Windows'
              shell: cmd
              run: (echo ran=yes)>> "%GITHUB_OUTPUT%"
            python:
              shell: python
              run: |
                import os
                with open(os.environ['GITHUB_OUTPUT'], 'a') as file: print('ran=yes', file=file)
            custom:
              shell: node {0}
              run: require('node:fs').appendFileSync(process.env.GITHUB_OUTPUT, 'ran=yes')
      - name: Every shell ran
        shell: bash
        env:
          OUTPUTS: ${{ steps.shells.outputs.outputs }}
          OWN: ${{ runner.os == 'Windows' && 'cmd powershell' || 'sh' }}
        run: |
          for id in default bash pwsh python custom $OWN; do
            jq --exit-status --arg id "$id" '.[$id].ran == "yes"' <<< "$OUTPUTS"
          done

      - name: A service and a matrix
        uses: ./
        with:
          title: Service
          file: examples/service.yml
          shell: bash

      - id: failures
        continue-on-error: true
        uses: ./
        with:
          title: Failures that are meant
          tasks: |
            exits: exit 3
            hangs: { timeout: 2s, run: 'node -e "setInterval(() => {}, 1000)"' }
            blocked: { needs: exits, run: exit 0 }
      - name: An exit code and a timeout fail the step
        shell: bash
        env:
          OUTCOME: ${{ steps.failures.outcome }}
          FAILED: ${{ steps.failures.outputs.failed }}
        run: |
          test "$OUTCOME" = failure
          jq --exit-status 'sort == ["exits", "hangs"]' <<< "$FAILED"
