// `init`: write a starting graph for the project.
import path from 'node:path';
import type { Log } from '../log/log';
import type { Variables } from '../system/variables';
import { initGraphFile } from '../workspace/init/init';

export function init(log: Log, root: string, env: Variables): void {
  const { file, notes } = initGraphFile(root, env);
  log.line(`Wrote ${path.relative('.', file)}. \`dagrun plan\` shows what it will do.`, 'green');
  for (const note of notes) log.line(`- ${note}`);
}
