// What stands for a file in a key: one letter for its kind, and then its hash or its link's target.
import { readText, realPathOf } from '../../system/files';
import { memoize } from '../../system/lists';
import { nameOf, parentOf, within } from '../../system/paths';
import { digestOf } from '../key/node';
import type { Sealer } from '../key/sealer';
import { secretsInDotEnv } from '../store/secrets';
import type { Repository } from './repository';
import { dependencyFolderOf } from './scratch';
import { type EntryType, type FileInfo, type FileView, UNREADABLE } from './view';

export const MISSING = '-';
export const FOLDER = 'd';
/** Something is there, of any kind. */
export const PRESENT = '*';
/** In place of `f` or `x`, for a file that may or may not be executable. */
export const ANY_MODE = '?';

export const LETTERS: Readonly<Record<EntryType, string>> = {
  file: 'f',
  folder: FOLDER,
  link: 'l',
  other: 'o',
};

/** Settings that may hold a token beside what matters to a task. The token changes from job to job. */
const SETTINGS = /^(\.npmrc|npmrc|\.yarnrc(\.yml)?|\.gitconfig|\.netrc|\.pypirc|auth\.ini)$/;
const CREDENTIAL_LINE = /^.*(_auth|_password|authToken|authIdent|extraheader|password\b).*$/gim;
const TOKEN = /[=: ]["']?([^\s"'$]{8,})["']?\s*$/;
/** Files outside the checkout that are likely to hold a secret. */
const PRIVATE = /credential|token|secret|\/\.(ssh|aws|docker|kube|gnupg)\/|\/hosts\.yml$|\.(pem|key|p12)$/i;
/** Package managers note in these when they ran. */
const INSTALL_STATE = /\/node_modules\/\.(modules\.yaml|pnpm-workspace-state[^/]*)$/;
const MOST_TEXT_BYTES = 2 ** 16;

export function isDotEnv(file: string): boolean {
  return /^\.env|\.env$|^\.dev\.vars/.test(nameOf(file));
}

export function isSettings(file: string): boolean {
  return SETTINGS.test(nameOf(file));
}

export function withoutCredentials(settings: string): string {
  return settings.replace(CREDENTIAL_LINE, '');
}

interface Paths {
  readonly root: string;
  readonly home?: string;
  portable(text: string): string;
}

export class Contents {
  /** The secrets in the untracked files that have been seen. */
  readonly secrets = new Set<string>();
  /** By the hash of a file's bytes, the digest of the part of its text that counts. */
  private readonly cleaned = new Map<string, string>();

  constructor(
    private readonly paths: Paths,
    private readonly view: FileView,
    private readonly repository: Repository,
    private readonly sealer: Sealer,
  ) {}

  /** All that can be learnt of the path without reading it. */
  kindOf(file: string): string {
    const info = this.view.info(file);
    if (!info) return MISSING;
    if (info.type === 'link') return `l${this.paths.portable(this.view.target(file) ?? '')}`;
    return info.type === 'file' && info.mode & 0o100 ? 'x' : LETTERS[info.type];
  }

  /** It is a promise only where a file has to be read, since most hashes are known already. */
  valueOf(file: string): string | Promise<string> {
    const [info, kind] = [this.view.info(file), this.kindOf(file)];
    if (info?.type !== 'file' || INSTALL_STATE.test(file)) return kind;
    const withHash = (hash: string): string | Promise<string> => {
      const digest = this.digestOf(file, info, hash);
      return typeof digest === 'string' ? kind + digest : digest.then((slow) => kind + slow);
    };
    const hash = this.view.content(file, info);
    return typeof hash === 'string' ? withHash(hash) : hash.then(withHash);
  }

  /** Notes the secrets in an untracked `.env` file, and the tokens in an untracked `.npmrc` or the like. */
  noteSecrets(file: string): void {
    if (!(isDotEnv(file) || isSettings(file)) || this.repository.tracks(file)) return;
    // Tools come with such files, as Go does with go.env.
    if (/[^/]\.env$/.test(file) && !within(this.repository.top, file)) return;
    const real = realPathOf(file);
    const text = real !== undefined && this.view.info(real)?.type === 'file' ? (readText(real) ?? '') : '';
    const found = isDotEnv(file)
      ? secretsInDotEnv(text)
      : (text.match(CREDENTIAL_LINE)?.flatMap((line) => TOKEN.exec(line)?.[1] ?? []) ?? []);
    for (const secret of found) this.secrets.add(secret);
  }

  private digestOf(file: string, info: FileInfo, hash: string): string | Promise<string> {
    if (this.repository.tracks(file)) return hash;
    const isInstalled = dependencyFolderOf(file) !== undefined;
    // The programs that a package manager writes hold the checkout's path.
    const isLauncher = isInstalled && /\/\.?bin\/[^/]+$/.test(file);
    let digest = hash;
    if ((isLauncher || isSettings(file)) && info.size <= MOST_TEXT_BYTES && hash !== UNREADABLE) {
      digest = memoize(this.cleaned, `${hash} ${nameOf(file)}`, () => {
        const text = this.paths.portable(readText(file, 'latin1') ?? '');
        return digestOf(isLauncher ? text : withoutCredentials(text));
      });
    }
    if (isInstalled) return digest;
    if (hash !== UNREADABLE) this.noteSecrets(file);
    const { root, home } = this.paths;
    const isPrivate = !within(root, file) && (parentOf(file) === home || PRIVATE.test(file));
    return isDotEnv(file) || (isPrivate && info.size <= MOST_TEXT_BYTES)
      ? this.sealer.stretch(digest)
      : digest;
  }
}
