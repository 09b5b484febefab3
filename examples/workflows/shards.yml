# Split a monorepo's tasks over up to three runners, and merge their reports into one summary and one comment.
name: Shards
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  plan:
    runs-on: ubuntu-latest
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
      count: ${{ steps.plan.outputs.count }}
    steps:
      - uses: actions/checkout@v7
      # The same set-up as in the legs, so that the plan foresees their cache hits.
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - id: plan
        uses: OWNER/dagrun@v1
        with:
          mode: plan
          shards: 3
          affected: true

  legs:
    name: Leg ${{ matrix.shard }}
    needs: plan
    # GitHub refuses an empty matrix.
    if: needs.plan.outputs.count != '0'
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - id: leg
        uses: OWNER/dagrun@v1
        with:
          targets: ${{ matrix.targets }}
          skip: ${{ matrix.skip }}
      - if: always() && steps.leg.outputs.report
        uses: actions/upload-artifact@v7
        with:
          name: dagrun-report-${{ matrix.shard }}
          path: ${{ steps.leg.outputs.report }}
          overwrite: true

  # Make this job the required check. It always runs, because GitHub counts a skipped job as passed.
  report:
    needs: [plan, legs]
    if: always()
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: dagrun-report-*
          path: ${{ runner.temp }}/reports
      - id: report
        uses: OWNER/dagrun@v1
        with:
          mode: report
          reports: ${{ runner.temp }}/reports
          plan: ${{ needs.plan.outputs.matrix }}
          comment: true
