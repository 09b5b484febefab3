// The secrets that we know of, in the forms in which the runner looks for them.
import { stripVTControlCharacters } from 'node:util';

/** Shorter encoded forms would match ordinary text. */
const MIN_ENCODED_LENGTH = 6;
const XML_ENTITIES: Readonly<Record<string, string>> = {
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '"': '&quot;',
  "'": '&apos;',
};

export class Masks {
  /** The length of the longest form. */
  longest = 0;
  private readonly forms = new Set<string>();
  private readonly announced = new Set<string>();

  /**
   * @param announce tells the runner, which masks later steps too
   * @param suspects texts that may be secrets which only the runner knows. With a part of it masked, the runner
   *   would no longer find such a text, so it is masked whole.
   */
  constructor(
    private readonly announce: (secret: string) => void,
    private readonly suspects: readonly string[] = [],
  ) {}

  add(secret: string): void {
    if (secret.trim() === '' || this.announced.has(secret)) return;
    this.announced.add(secret);
    this.announce(secret);
    const texts = [secret, ...linesOf(secret)];
    const holders = this.suspects
      .flatMap(linesOf)
      .filter((line) => texts.some((text) => line.includes(text)));
    for (const form of [secret, ...holders].flatMap((text) => formsOf(text))) {
      this.forms.add(form);
      this.longest = Math.max(this.longest, form.length);
    }
  }

  /** Each value that was added, as it was given. */
  get secrets(): string[] {
    return [...this.announced];
  }

  holds(text: string): boolean {
    for (const form of this.forms) if (text.includes(form)) return true;
    return false;
  }

  /** A line loses its colours if they break up a secret, as those of `grep` can. */
  apply(text: string): string {
    if (this.forms.size === 0) return text;
    const masked = this.hide(text);
    if (!masked.includes('\x1b') || !this.holds(stripVTControlCharacters(masked))) return masked;
    return masked.replace(/.+/g, (line) => {
      const plain = stripVTControlCharacters(line);
      return this.holds(plain) ? this.hide(plain) : line;
    });
  }

  /** Secrets that overlap are hidden together, so that hiding one never uncovers the rest of another. */
  private hide(text: string): string {
    const spans: [start: number, end: number][] = [];
    for (const form of this.forms) {
      for (let at = text.indexOf(form); at !== -1; at = text.indexOf(form, at + 1))
        spans.push([at, at + form.length]);
    }
    let masked = '';
    let copied = 0;
    for (const [start, end] of spans.sort((a, b) => a[0] - b[0])) {
      if (start >= copied) masked += `${text.slice(copied, start)}***`;
      copied = Math.max(copied, end);
    }
    return masked + text.slice(copied);
  }

  /** A copy with every text masked, apart from the words that the format itself defines. */
  applyTo<T>(value: T): T {
    if (this.forms.size === 0) return value;
    const fixed = ['type', 'kind', 'status', 'result', 'excused', 'startedAt'];
    return JSON.parse(JSON.stringify(value), (key, item: unknown) =>
      typeof item === 'string' && !fixed.includes(key) ? this.apply(item) : item,
    ) as T;
  }
}

/** The texts that give a secret away: itself and each of its lines, as they are and in common encodings. */
export function formsOf(secret: string, lines: readonly string[] = linesOf(secret)): string[] {
  const forms = [...new Set([secret, ...lines])].flatMap((text) => [
    text,
    ...encodings(text).filter(({ length }) => length >= MIN_ENCODED_LENGTH),
  ]);
  return [...new Set(forms)];
}

export function linesOf(text: string): string[] {
  return text.split(/[\r\n]/).flatMap((line) => line.trim() || []);
}

function encodings(text: string): string[] {
  const bytes = Buffer.from(text);
  // Inside a longer base64 text, a secret can start at any of three offsets, and its last digits change.
  const base64 = [0, 1, 2].map((skip) => {
    const rest = bytes.subarray(skip);
    return rest.toString('base64').slice(0, Math.floor((rest.length * 4) / 3));
  });
  const url = encodeURIComponent(bytes.toString());
  return [
    bytes.toString('base64'),
    ...base64,
    JSON.stringify(text).slice(1, -1),
    url,
    url.replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`),
    text.replace(/[&<>"']/g, (mark) => XML_ENTITIES[mark] ?? mark),
    text.replace(/^"(.*)"$/, '$1'),
  ];
}
