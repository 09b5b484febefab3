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
      - uses: actions/checkout@v7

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

      - name: Large output, and a stream that Node reads
        uses: ./
        with:
          title: Pipes
          shell: bash
          logs: failures
          tasks: |
            file: node -e "fs.writeFileSync('megabyte.txt', ('x'.repeat(99) + '\n').repeat(10000))"
            log: { needs: file, timeout: 30s, run: cat megabyte.txt }
            source: { needs: file, timeout: 30s, run: cat megabyte.txt }
            consumer:
              stdin: source
              timeout: 30s
              shell: node {0}
              run: |
                let bytes = 0;
                process.stdin.on('data', (chunk) => (bytes += chunk.length));
                process.stdin.on('end', () => process.exit(bytes === 1e6 ? 0 : 1));

      - name: A server behind a shell script is stopped
        uses: ./
        with:
          title: Process trees
          shell: bash
          tasks: |
            server:
              service: true
              ready: { port: 38517 }
              run: |
                printf '#!/bin/sh\nnode -e "net.createServer().listen(38517, %s)"\n' "'127.0.0.1'" > serve.sh
                chmod +x serve.sh
                ./serve.sh
            client: { needs: server, run: exit 0 }
      - name: Its port is free again
        shell: bash
        run: node -e "net.createServer().listen(38517, '127.0.0.1', () => process.exit())"

      - name: Make a workspace
        shell: bash
        run: |
          mkdir -p sample/packages/a
          echo '{ "workspaces": ["packages/*"] }' > sample/package.json
          echo '{ "name": "a", "scripts": { "test": "node check.js" } }' > sample/packages/a/package.json
          echo "require('child_process').execFileSync(process.execPath, [process.env.npm_execpath, '--version'])" > sample/packages/a/check.js
      - name: Node can run npm_execpath, and a batch file can be a shell
        uses: ./
        with:
          title: Package scripts
          working-directory: sample
          tasks: |
            test: { packages: '*' }
            shim:
              if: runner.os == 'Windows'
              shell: bash
              run: echo '@node %*' > shim.cmd
            batch:
              needs: shim
              if: runner.os == 'Windows'
              shell: ./shim.cmd {0}
              run: process.exit(0)

      - name: Cache a link to a folder
        uses: ./
        with:
          title: Links
          working-directory: sample
          tasks: |
            link:
              cache: true
              inputs: [package.json]
              outputs: [out]
              shell: node {0}
              run: |
                const fs = require('node:fs');
                fs.mkdirSync('out/real', { recursive: true });
                fs.writeFileSync('out/real/file', '');
                fs.symlinkSync('real', 'out/link', 'dir');
      - shell: bash
        run: rm -r sample/out
      - id: links
        uses: ./
        with:
          title: Links
          working-directory: sample
          tasks: |
            link:
              cache: true
              inputs: [package.json]
              outputs: [out]
              shell: node {0}
              run: |
                const fs = require('node:fs');
                fs.mkdirSync('out/real', { recursive: true });
                fs.writeFileSync('out/real/file', '');
                fs.symlinkSync('real', 'out/link', 'dir');
      - name: The restored link leads to the folder
        shell: bash
        env:
          REPORT: ${{ steps.links.outputs.report }}
        run: |
          jq --exit-status '.tasks[0].status == "cached"' "$REPORT"
          node -e "fs.readFileSync('sample/out/link/file')"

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
