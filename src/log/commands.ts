// The runner's workflow commands: `::name key=value::data`, and the older `##[name key=value;]data`.

export interface WorkflowCommand {
  readonly name: string;
  readonly properties: Readonly<Record<string, string>>;
  readonly data: string;
}

const NAMES: ReadonlySet<string> = new Set(
  `add-mask add-matcher remove-matcher debug notice warning error group endgroup echo
   stop-commands set-output save-state set-env add-path internal-set-repo-path`.split(/\s+/),
);

/** A whole line that may be a command, and only that line's text, is captured. To the runner, CR ends a line too. */
export const CANDIDATE_LINE = /(?<![^\r\n])((?:(?:[^\S\r\n]|\x85)*::|[^\r\n]*##\[)[^\r\n]*)/;

export function mayHoldCommand(text: string): boolean {
  return text.includes('::') || text.includes('##[');
}

const FORMS = [
  { line: /^[\s\x85]*::(.*?)::(.*)$/s, separator: ',', data: /%(25|0D|0A)/g, value: /%(25|0D|0A|3A|2C)/g },
  // Only the first `##[` counts, so the match must not fail there and try every later one.
  { line: /##\[(?:(.*?)\](.*)$)?/s, separator: ';', data: /%(25|0D|0A|3B|5D)/g, value: /%(25|0D|0A|3B|5D)/g },
];

export function parseCommand(line: string): WorkflowCommand | undefined {
  for (const form of FORMS) {
    const [, head = '', data = ''] = form.line.exec(line) ?? [];
    const [word = '', ...rest] = head.split(' ');
    const name = word.toLowerCase();
    if (!NAMES.has(name)) continue;
    const properties = rest
      .join(' ')
      .trim()
      .split(form.separator)
      .flatMap((pair) => {
        const [, key, value = ''] = /^\s*(\w+)=(.+)$/s.exec(pair) ?? [];
        return key === undefined ? [] : [[key, value.replace(form.value, decodeURIComponent)] as const];
      });
    return {
      name,
      properties: Object.fromEntries(properties),
      data: data.replace(form.data, decodeURIComponent),
    };
  }
  return undefined;
}

export function formatCommand(
  name: string,
  data: string,
  properties: WorkflowCommand['properties'] = {},
): string {
  const pairs = Object.entries(properties).map(
    ([key, value]) => `${key}=${value.replace(/[%\r\n:,]/g, encodeURIComponent)}`,
  );
  const head = pairs.length > 0 ? `${name} ${pairs.join(',')}` : name;
  return `::${head}::${data.replace(/[%\r\n]/g, encodeURIComponent)}`;
}

/** Text that looks the same, but that the runner cannot take for a command. */
export function disarm(text: string): string {
  if (!mayHoldCommand(text)) return text;
  return text.replace(/(?<![^\r\n])((?:[^\S\r\n]|\x85)*)::/g, '$1\u200b::').replaceAll('##[', '##\u200b[');
}
