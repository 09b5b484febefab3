// The grammar of GITHUB_OUTPUT, GITHUB_ENV and GITHUB_PATH, as the runner reads it.

export interface Pairs {
  /** In the order written. Those before a mistake still count. */
  readonly pairs: readonly (readonly [name: string, value: string])[];
  /** Never quotes the file, since a malformed line is often part of a secret. */
  readonly mistake?: string;
}

export function parsePairs(text: string): Pairs {
  const lines = text.split('\n');
  const pairs: [string, string][] = [];
  for (let index = 0; index < lines.length; index++) {
    const line = lines[index] ?? '';
    if (line === '') continue;
    const stop = (problem: string): Pairs => ({ pairs, mistake: `line ${index + 1} ${problem}` });
    const marker = /=|<</.exec(line);
    if (!marker)
      return stop('is neither name=value nor name<<DELIMITER (a value of several lines needs the latter)');
    const name = line.slice(0, marker.index);
    const rest = line.slice(marker.index + marker[0].length);
    if (name === '') return stop('has no name');
    if (marker[0] === '=') {
      pairs.push([name, rest]);
      continue;
    }
    if (rest === '') return stop('has no delimiter after <<');
    const end = lines.indexOf(rest, index + 1);
    if (end === -1) return stop('opens a value that no line closes (does the value end without a newline?)');
    pairs.push([name, lines.slice(index + 1, end).join('\n')]);
    index = end;
  }
  return { pairs };
}

/** Output names ignore case, and the last write wins. */
export function outputsOf(pairs: Pairs['pairs']): Record<string, string> {
  return Object.fromEntries(new Map(pairs.map((pair) => [pair[0].toLowerCase(), pair])).values());
}

export function parsePath(text: string): string[] {
  return text.split('\n').filter((line) => line !== '');
}
