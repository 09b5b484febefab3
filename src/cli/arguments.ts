// The command line's commands and flags, and the help that lists them.
import { parseArgs } from 'node:util';
import { messageOf, ConfigError } from '../system/errors';
import { MODES, Options } from '../commands/settings';

const COMMANDS = [...MODES, 'init', 'status'] as const;

const TEXT = { type: 'string' } as const;
const LIST = { type: 'string', multiple: true } as const;
const FLAGS = {
  file: { ...TEXT, short: 'f' },
  'working-directory': { ...TEXT, short: 'C' },
  concurrency: { ...TEXT, short: 'j' },
  skip: LIST,
  secrets: LIST,
  'fail-fast': { type: 'boolean' },
  shell: TEXT,
  logs: TEXT,
  title: TEXT,
  summary: TEXT,
  report: TEXT,
  trace: TEXT,
  affected: TEXT,
  cache: TEXT,
  observe: TEXT,
  'ignore-env': LIST,
  shards: TEXT,
  plan: TEXT,
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean' },
} as const;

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

interface Arguments {
  readonly command: (typeof COMMANDS)[number] | 'help' | 'version';
  readonly positionals: readonly string[];
  /** What followed `--`, for the targets' scripts. */
  readonly args: readonly string[];
  /** By the names of the Action's inputs. */
  readonly options: Options;
}

export function readArguments(argv: readonly string[]): Arguments {
  const [own, args] = splitAtDashes(argv);
  const { values, positionals: words } = parse(own);
  const named = COMMANDS.find((command) => command === words[0]);
  const positionals = named ? words.slice(1) : words;
  const command = values.help ? 'help' : values.version ? 'version' : (named ?? 'run');
  const most = command === 'init' ? 0 : command === 'status' ? 1 : Infinity;
  if (positionals.length > most)
    throw new ConfigError(`dagrun ${command} does not take "${positionals[most] ?? ''}".`);

  const texts = new Map(Object.entries(values).map(([name, value]) => [name, [value].flat().join(' ')]));
  texts.set('mode', MODES.find((mode) => mode === command) ?? 'run');
  texts.set(command === 'report' ? 'reports' : 'targets', positionals.join('\n'));
  const options = new Options(
    (name) => texts.get(name),
    (name) => `--${name}`,
  );
  return { command, positionals, args, options };
}

/** After a target, `--` starts the arguments for its script. With no target before it, more targets follow. */
function splitAtDashes(argv: readonly string[]): [own: readonly string[], args: readonly string[]] {
  const at = argv.indexOf('--');
  const [first, ...rest] = at < 0 ? [] : parse(argv.slice(0, at)).positionals;
  const command = COMMANDS.find((name) => name === first);
  const hasTarget =
    command === undefined ? first !== undefined : ['run', 'plan'].includes(command) && rest.length > 0;
  return hasTarget ? [argv.slice(0, at), argv.slice(at + 1)] : [argv, []];
}

function parse(
  argv: readonly string[],
): ReturnType<typeof parseArgs<{ options: typeof FLAGS; allowPositionals: true }>> {
  // parseArgs has no optional values.
  const args = argv.map((arg) => (arg === '--affected' ? '--affected=true' : arg));
  try {
    return parseArgs({ args, options: FLAGS, allowPositionals: true });
  } catch (error) {
    throw new ConfigError(
      `${messageOf(error).replace(/\. To specify a positional.*/s, '')}. \`dagrun --help\` lists the flags.`,
    );
  }
}
