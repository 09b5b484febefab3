export const HELP = `Runs a graph of scripts concurrently.

Usage:
  dagrun [run] [TARGET...]   Run the targets and all they need (default: every task)
  dagrun TARGET -- ARG...    Pass arguments to the target's script
  dagrun plan [TARGET...]    Check the graph and show it by level, without running it
  dagrun report FILE...      Merge the JSON reports of several runs
  dagrun status [ID]         Show the state of the current or latest run
  dagrun init                Write a starting dagrun.yml for a JavaScript, Go, Rust or Python project

A target is a task's id. * matches any text, and !id leaves out a task and its descendants.

Flags:
  -f, --file FILE            The graph (default: the nearest dagrun.yml; - is standard input)
  -C FOLDER                  The root that the graph's paths start from
  -j, --concurrency N        Slots: a number, a share of the cores (50%), or auto (default)
      --fail-fast            Stop everything at the first failure
      --skip IDS             Count these tasks as passed without running them
      --secrets NAMES        Mask these variables, and hide them from tasks that don't ask
      --shell SHELL          The default shell
      --logs MODE            grouped (default), live or failures
      --affected[=REF]       Leave out packages that the change cannot touch
      --cache MODE           true (default), read-only or false
      --observe MODE         Watch what tasks read and write: auto (cached tasks), all or false
      --ignore-env NAMES     Keep these variables out of every cache key (* matches any text)
      --title TEXT           The heading of the summary
      --summary FILE         Write the summary, as Markdown
      --report FILE          Write the JSON report
      --trace FILE           Write a Chrome trace
      --shards N             With plan: split the work; the last line is the matrix, as JSON
      --plan MATRIX          With report: the matrix to cover, as JSON or a file
  -h, --help
      --version

Exit codes: 0 success, 1 a task failed, 2 bad graph or usage, 130 cancelled.`;
