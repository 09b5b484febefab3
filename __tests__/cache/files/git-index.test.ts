import fs from 'node:fs';
import { indexedHashes } from '../../../src/cache/files/git-index';
import { hashBytes, withStamp } from '../../../src/cache/files/hashes';
import { commitAll } from '../../support/commit';
import { Project } from '../../support/project';
import { git } from '../support';

test("git's index vouches only for files whose bytes it holds", async () => {
  const attributes = 'crlf text eol=crlf\nfiltered filter=upper\n';
  const project = new Project({
    '.gitattributes': attributes,
    clean: 'a',
    crlf: 'a\r\n',
    filtered: 'a',
    edited: 'a',
    assumed: 'a',
  });
  git(project, 'init');
  git(project, 'config', 'filter.upper.clean', 'tr a-z A-Z');
  commitAll(project.dir);
  git(project, 'update-index', '--assume-unchanged', 'assumed');
  project.write({ edited: 'bb', assumed: 'b' });
  const soon = Date.now() / 1000 + 10;
  fs.utimesSync(project.path('.git/index'), soon, soon);

  const usable = [...(await indexedHashes(project.dir, 0))].filter(([file, entry]) =>
    entry.startsWith(withStamp(fs.statSync(file))),
  );
  expect(usable.map(([file]) => file)).toEqual([project.path('.gitattributes'), project.path('clean')]);
  for (const [file, entry] of usable)
    expect(entry).toBe(withStamp(fs.statSync(file), hashBytes(fs.readFileSync(file))));

  fs.utimesSync(project.path('.git/index'), 1, 1);
  expect(await indexedHashes(project.dir, 0)).toEqual(new Map());
});
