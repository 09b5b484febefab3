// Apart from files.ts, so that the cache's bundle does without the parser.
import { parse } from 'yaml';
import { type Fields, fieldsOf, readFile } from './files';

export function readYaml(root: string, file: string): Fields | undefined {
  return readFile(root, file, (text) => fieldsOf(parse(text, { merge: true, logLevel: 'error' })));
}
