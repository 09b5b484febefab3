// Which files name a variable that identifies the run, such as GITHUB_SHA. Only a task whose code asks for one gets it.
import { statOf } from '../../system/files';
import { git } from '../../system/git';
import { append } from '../../system/lists';
import { IDENTITY_NAMES } from './variables';

/** Documentation and workflows name them without any task reading them. A graph's own tasks are searched apart. */
const NOT_CODE = ['**/*.md', '**/*.mdx', '**/.github/**/*.y*ml', '**/dagrun.y*ml', '**/node_modules/**'];

/** By variable, the files that name it, of those that git does not ignore. */
export async function findMentions(top: string, signal: AbortSignal): Promise<Map<string, string[]>> {
  const search = ['-I', '-o', '-w', '-z', '-E', '--no-color', '--no-line-number', '--no-column'];
  const pattern = IDENTITY_NAMES.trim().split(/\s+/).join('|');
  const paths = NOT_CODE.map((glob) => `:(exclude,glob)${glob}`);
  const grep = (...scope: string[]): ReturnType<typeof git> =>
    git(top, ['grep', ...scope, ...search, '-e', pattern, '--', '.', ...paths], signal);
  let result = statOf(`${top}/.git`) ? await grep('--untracked') : undefined;
  // Git says nothing when it finds nothing.
  if (!result || (!result.ok && result.stderr !== ''))
    result = await grep('--no-index', '--exclude-standard');
  const mentions = new Map<string, string[]>();
  for (const [, file = '', name = ''] of result.stdout.matchAll(/([^\0]+)\0(\w+)\n/g)) {
    append(mentions, name, `${top}/${file}`);
  }
  return mentions;
}
