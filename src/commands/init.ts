// `init`: write a starting graph for the project.
import path from 'node:path';
import { type Loaded, loadGraph } from '../graph/load';
import type { Log } from '../log/log';
import { git } from '../system/git';
import type { Variables } from '../system/variables';
import { discoverWorkspace } from '../workspace/discover';
import { initGraphFile } from '../workspace/init/init';
import { sourceFiles } from './source-files';

export async function init(log: Pick<Log, 'line'>, root: string, env: Variables): Promise<void> {
  const load = (text: string): Promise<Loaded> =>
    loadGraph(
      { text },
      {
        targets: '',
        skip: '',
        contexts: () => ({ github: {}, runner: {} }),
        workspace: () => Promise.resolve(discoverWorkspace(root, env)),
        files: () => sourceFiles(root),
      },
    );
  const { file, notes } = await initGraphFile(root, env, load);
  log.line(`Wrote ${path.relative('.', file)}. \`dagrun plan\` shows what it will do.`, 'green');
  for (const note of notes) log.line(`- ${note}`);
  log.line('');
  log.line(
    'To run it in a workflow, add this step after those that check out the code and set up your tools:',
  );
  log.line('');
  log.line('      - uses: OWNER/dagrun@v1');
  const folder = (await git(root, ['rev-parse', '--show-prefix'])).stdout.replace(/\/?\n$/, '');
  if (folder !== '') log.line(`        with: { working-directory: ${JSON.stringify(folder)} }`);
}
