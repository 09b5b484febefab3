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

export interface Arguments {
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
