import { stripVTControlCharacters } from 'node:util';

/** Control characters, and Unicode's own two line ends. */
const CONTROLS = /[^ -~\xa0-\u2027\u202a-\uffff]+/g;

/** Without colour codes, line ends and other control characters. */
export function oneLine(text: string): string {
  return stripVTControlCharacters(text).replace(CONTROLS, ' ').trim();
}

/**
 * For a name. Takes out the middle, because long names mostly differ at their ends. It never cuts through what
 * may be an access token, since the runner would not mask the rest.
 */
export function shorten(name: string, most: number): string {
  const line = oneLine(name);
  if (line.length <= most) return line;
  const start = line.slice(0, most / 2).replace(/([\w+=.-]+|[\ud800-\udfff])$/u, '');
  const end = line.slice(1 - most / 2).replace(/^([\w+=.-]+|[\ud800-\udfff])/u, '');
  return `${start}…${end}`;
}

/** For what may hold a secret: the runner masks exact matches only, so half a word would get past it. */
export function cutAtSpace(text: string, most: number): string {
  if (text.length <= most) return text;
  let end = most;
  while (end > 0 && !/\s/.test(text.charAt(end))) end--;
  return `${text.slice(0, end)} …`.trimStart();
}
