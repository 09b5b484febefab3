// Adds to each failure's output what helps to mend it: links to the lines it names, and a command to rerun it.
import fs from 'node:fs';
import path from 'node:path';
import type { Task } from '../graph/model';
import { startOfCause } from '../log/excerpt';
import type { FailedOutput } from '../log/printer';
import type { Failure } from '../report/model';
import { quoteForSh } from '../system/arguments';
import { git } from '../system/git';
import { slashed } from '../system/paths';
import type { Session } from './session';

/** Later failures get one line in the summary, without links. */
const MOST_LINKED = 25;
const MOST_LINKS = 3;
/** `a.ts:3`, `a.ts(3,1)`, `"a.py", line 3`, or a line with only the file and a list of `3:1 error` below it. */
const LOCATION =
  /(?<![^\s("'])(?:file:\/\/)?([^\s("']\S{0,240}?\.\w+)(?:[:(]|", line |\n(?:[ ⋯].*\n)*? +(?=\d+:\d+ +error))(\d+)/g;

export async function describeFailures(
  outputs: ReadonlyMap<string, FailedOutput>,
  session: Session,
): Promise<Map<string, Failure>> {
  const commit = outputs.size > 0 ? await findCommit(session) : undefined;
  const failures = new Map<string, Failure>();
  for (const [id, output] of outputs) {
    const links = commit && failures.size < MOST_LINKED ? await linksIn(output, commit) : [];
    const rerun = rerunCommand(output.task, session);
    failures.set(id, session.log.masks.applyTo({ excerpt: output.excerpt, links, rerun }));
  }
  return failures;
}

interface Commit {
  /** The top of the checkout. */
  readonly top: string;
  /** The address of the commit's files on GitHub. */
  readonly url: string;
}

/** The commit that is checked out, which need not be GITHUB_SHA. */
async function findCommit({ env, settings }: Session): Promise<Commit | undefined> {
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: repository } = env;
  if (!server || !repository) return undefined;
  const { ok, stdout } = await git(settings.root, ['rev-parse', '--show-toplevel', 'HEAD']);
  const [top = '', sha = ''] = stdout.split('\n');
  return ok ? { top, url: `${server}/${repository}/blob/${sha}` } : undefined;
}

/** Only files of the commit get a link: one to a dependency or a build output would lead nowhere. */
async function linksIn(
  { excerpt, directory }: FailedOutput,
  { top, url }: Commit,
): Promise<Failure['links']> {
  const start = startOfCause(excerpt);
  const isEarly = ({ 0: text, index }: RegExpExecArray): number => Number(index + text.length < start);
  const named = [...excerpt.matchAll(LOCATION)].sort((a, b) => isEarly(a) - isEarly(b));
  const places = named.flatMap(([, name = '', line = '']) => {
    const found = [directory, top].map((base) => path.resolve(base, name)).find(fs.existsSync);
    const file = found && slashed(path.relative(top, fs.realpathSync.native(found)));
    return file && !file.startsWith('../') && !path.isAbsolute(file) ? { file, line } : [];
  });
  if (places.length === 0) return [];
  const files = new Set(places.map(({ file }) => file));
  const listed = await git(top, [
    '--literal-pathspecs',
    'ls-tree',
    '-z',
    '--name-only',
    'HEAD',
    '--',
    ...files,
  ]);
  const committed = new Set(listed.stdout.split('\0'));
  const links = places
    .filter(({ file }) => committed.has(file))
    .map(({ file, line }) => ({
      place: `${file}:${line}`,
      url: `${url}/${file.split('/').map(encodeURIComponent).join('/')}#L${line}`,
    }));
  return [...new Map(links.map((link) => [link.place, link])).values()].slice(0, MOST_LINKS);
}

/** To be typed in the workspace. A graph that is written in the workflow, or piped in, has no file to run. */
function rerunCommand({ id, args = [] }: Task, { settings, workspace, log }: Session): string | undefined {
  const { tasks, file, root, shell } = settings;
  if (tasks !== undefined || file === '-') return undefined;
  const flags = Object.entries({
    '-C': slashed(path.relative(workspace, root)),
    '-f': file,
    '--shell': shell,
  });
  // As a JSON array, an id cannot be taken for a flag.
  const target = id.startsWith('-') ? JSON.stringify([id]) : id;
  const words = ['dagrun', 'run', ...flags.flatMap(([flag, value]) => (value ? [flag, value] : [])), target];
  if (args.length > 0) words.push('--', ...args);
  // Masked first, since quoting would change a secret that holds a quote.
  return words.map((word) => shellWord(log.masks.apply(word))).join(' ');
}

function shellWord(word: string): string {
  return /^[\w./:-][\w./:=-]*$/.test(word) ? word : quoteForSh(word);
}
