name: dagrun
description: Run a graph of scripts concurrently in one step, with caching, a job summary and timings on the pull request.
branding:
  icon: git-merge
  color: green

inputs:
  tasks:
    description: The graph, as YAML text. Give this or `file`, not both.
  file:
    description: The graph, as a file. Without `tasks` or `file`, dagrun.yml or dagrun.yaml is read.
  targets:
    description: The tasks to run, with all they need. Ids split on commas and white space, or a JSON array. `*` matches any text, and `!id` leaves out a task and its descendants. Empty means every task.
  skip:
    description: Tasks to count as passed without running them, because an earlier job ran them.
  secrets:
    description: Names of environment variables to mask, and to hide from every task whose `env` does not ask for them.
  concurrency:
    description: Slots, as a number, a percentage of the cores, or `auto`.
    default: auto
  fail-fast:
    description: Stop everything at the first failure. Otherwise only the tasks that need the failed one are skipped.
    default: 'false'
  working-directory:
    description: The root that relative paths start from. Empty means the workspace.
  shell:
    description: The default shell for tasks. Empty means the same as for a `run` step.
  logs:
    description: "`grouped`, `live` (each line at once, after its task's id) or `failures`."
    default: grouped
  title:
    description: The heading of the summary and the comment, which tells several runs in one job apart. Empty means the job's id.
  summary:
    description: Write the job summary.
    default: 'true'
  affected:
    description: '`true` or a git ref, to leave out packages that the change cannot touch.'
    default: 'false'
  cache:
    description: '`true`, `read-only` or `false`. Covers task results and timing history.'
    default: 'true'
  observe:
    description: Whose reads and writes to watch, where strace works. `auto` is the cached tasks, `all` is every task, which checks the graph's `needs`, and `false` is none.
    default: auto
  ignore-env:
    description: Names of environment variables that every task sees and no cache key holds. `*` matches any text.
  comment:
    description: Keep one pull request comment up to date with the timings. Needs the permission `pull-requests` set to `write`.
    default: 'false'
  token:
    description: The token that the comment is written with.
    default: ${{ github.token }}
  mode:
    description: '`run`, `plan` (check and show, but run and store nothing) or `report` (merge JSON reports).'
    default: run
  shards:
    description: With `plan`, the most legs to split the work into, for a job matrix.
    default: '1'
  reports:
    description: With `report`, the JSON reports to merge, as one file, folder or glob a line.
  plan:
    description: With `report`, the `matrix` output that the reports must cover.
  matrix-context:
    description: Tells the legs of a job matrix apart in the cache and in comments. Leave it as it is.
    default: ${{ toJSON(matrix) }}

outputs:
  result:
    description: '`success`, `failure` or `cancelled`.'
  failed:
    description: The ids of the failed tasks, as a JSON array.
  outputs:
    description: Every task's outputs, as a JSON object by id and then by name.
  report:
    description: The path of the JSON report.
  trace:
    description: The path of the Chrome trace.
  matrix:
    description: With `plan`, a job matrix whose legs each have `shard` and `targets`, and `skip` if the plan had it.
  count:
    description: With `plan`, the number of legs. GitHub refuses an empty matrix, so check it first.

runs:
  using: node24
  main: dist/action/index.js
