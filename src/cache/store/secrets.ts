// Anyone who can open a pull request can read the Actions cache, so no secret may reach it. The runner does not tell
// an action which values are secrets, so names and `.env` files have to show it.
import { unescape } from 'node:querystring';
import { parseEnv } from 'node:util';
import { formsOf, linesOf } from '../../log/masks';
import type { Variables } from '../../system/variables';
import { spanHolds, type Span } from '../files/span';
import { foldNodes } from './format';

const CREDENTIAL =
  /(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|(API|ACCESS|PRIVATE|SECRET)KEY|_KEY|_(PAT|DSN|PASS|PWD|AUTH|CONNECTION_STRING|WEBHOOK_URL))S?(_(BASE|BASE64|B64|JSON|PEM|\d+))?$/i;
/** These words tell wherever they stand in a name, as in `DB_PASSWORD_STAGING`. */
const CREDENTIAL_WORD =
  /(^|_)(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|WEBHOOK|(API|ACCESS|PRIVATE|SIGNING)_?KEY)S?(_|$)/i;
/** A setting that is about a credential, and does not hold it. */
const ABOUT_CREDENTIAL =
  /_(FILE|PATH|DIR|URL|URI|ENDPOINT|HOST|NAME|ARN|TYPE|HEADER|PREFIX|ISSUER|AUDIENCE|SOURCE|BACKEND|PROVIDER|HELPER|TTL|EXPIRY)$/i;
/** Keys that identify something, and give no access to it. */
const PLAIN_KEY =
  /(^|_)(CACHE|RESTORE|PRIMARY|FOREIGN|SORT|PARTITION|PROJECT|IDEMPOTENCY|MATRIX|SITE|PUBLISHABLE)_KEYS?$/i;
/** Bundlers put these into what a browser gets, on purpose. */
const FOR_BROWSERS = /PUBLIC_|^(VITE|REACT_APP|VUE_APP|NG_APP|GATSBY|STORYBOOK)_/i;
/** Values that many projects share, and that ordinary files hold too. */
const COMMONPLACE =
  /^(|true|false|0|1|test|development|production|undefined|password|postgres|changeme|(https?:\/\/)?(localhost|127\.0\.0\.1)(:\d+)?\/?)$/i;
const URL_PASSWORD = /:\/\/[^\s/:@]*:([^\s/]+)@/g;

/** A shorter value may be any word. */
const SHORTEST_CREDENTIAL = 8;
/** For a value whose name does not say that it is a secret. */
const SHORTEST_VALUE = 16;
/** A shorter secret can turn up in a hash by chance. */
const SHORTEST_IN_HASH = 12;

export function isCredential(name: string): boolean {
  const isNamed = CREDENTIAL.test(name) || (CREDENTIAL_WORD.test(name) && !ABOUT_CREDENTIAL.test(name));
  return isNamed && !PLAIN_KEY.test(name) && !FOR_BROWSERS.test(name);
}

/** A key file is usually passed in base64, and written out again. */
function decoded(value: string): string[] {
  const text = /^[\w+/=\s-]{24,}$/.test(value) ? Buffer.from(value, 'base64').toString() : '';
  return /^[\t\n\r -~]+$/.test(text) ? [text] : [];
}

/** @param shortestOther the length from which a value counts whatever its name */
function secretsIn(variables: NodeJS.Dict<string>, shortestOther: number): string[] {
  return Object.entries(variables)
    .flatMap(([name, value = '']) => {
      if (FOR_BROWSERS.test(name)) return [];
      const passwords = [...value.matchAll(URL_PASSWORD)].flatMap(([, password = '']) => [
        password,
        unescape(password),
      ]);
      return isCredential(name) || value.length >= shortestOther
        ? [value, ...decoded(value), ...passwords]
        : passwords;
    })
    .filter((value) => value.length >= SHORTEST_CREDENTIAL && !COMMONPLACE.test(value));
}

export function secretsInVariables(env: Variables): string[] {
  return [...new Set(secretsIn(env, Infinity))];
}

/** Its values, and its lines as they are written, which give away a copy of the file however short the values are. */
export function secretsInDotEnv(text: string): string[] {
  const lines = linesOf(text);
  const variables = parseEnv(text.trimStart());
  const assignments = lines.flatMap((line) => {
    const [, assignment = '', name = ''] = /^(?:export\s+)?(([\w.-]+)\s*=.*)/.exec(line) ?? [];
    const isHarmless = FOR_BROWSERS.test(name) || COMMONPLACE.test(variables[name] ?? '');
    return isHarmless || assignment.length < SHORTEST_CREDENTIAL ? [] : [assignment];
  });
  return [...new Set([...secretsIn(variables, SHORTEST_VALUE), ...assignments])];
}

/** Whether a line of a longer secret gives a part of it away, which a brace or the frame of a PEM key does not. */
function isRevealing(line: string): boolean {
  return line.replace(/-----(BEGIN|END)[A-Z\d ]*-----|[^\p{L}\p{N}]/gu, '').length >= 6;
}

/** Looks for secrets in every form that the masks know. */
export class SecretScanner {
  private readonly forms: readonly string[];
  private readonly verdicts = new Map<string, boolean>();

  constructor(secrets: readonly string[]) {
    const forms = secrets.flatMap((secret) => {
      const lines = linesOf(secret);
      return lines.length > 0 ? formsOf(secret, lines.length > 1 ? lines.filter(isRevealing) : lines) : [];
    });
    this.forms = [...new Set(forms)];
  }

  inText(text: string): boolean {
    return this.forms.some((form) => text.includes(form));
  }

  /** Looks at the names and values of the node, and of all below it. */
  readonly inNode = foldNodes<boolean>(({ fields }, inChild) =>
    fields.some(
      ([name, value]) =>
        this.inField(name) || (typeof value === 'string' ? this.inField(value) : inChild(value)),
    ),
  );

  inSpan(span: Span, signal?: AbortSignal): Promise<boolean> {
    return spanHolds(span, this.forms, signal);
  }

  private inField(text: string): boolean {
    let verdict = this.verdicts.get(text);
    if (verdict === undefined) {
      const withoutHashes = text.replace(/[\da-f]{32,}/g, '\0');
      verdict = this.forms.some((form) =>
        (form.length < SHORTEST_IN_HASH ? withoutHashes : text).includes(form),
      );
      this.verdicts.set(text, verdict);
    }
    return verdict;
  }
}
