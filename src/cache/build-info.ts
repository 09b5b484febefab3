// TypeScript trusts its .tsbuildinfo file over what is on disk. One that outlives the outputs it describes makes
// `tsc -b` write some of them, or none, and pass.
import type fs from 'node:fs';
import path from 'node:path';
import type { Globs } from '../system/globs';
import { nameOf, parentOf, relativeTo, slashed, within } from '../system/paths';
import { entriesOf, readText, removeFile, statOf } from './disk';
import type { Files } from './files';
import { BUILD_INFO } from './repository';
import { walkBelow, type Walker } from './walk';

const CONFIG = /^tsconfig.*\.json$/;
const SEARCH_DEPTH = 3;

/** The values of some options in a JSON file, as paths from its folder. */
function pathsIn(file: string, options: RegExp): string[] {
  return [...(readText(file) ?? '').matchAll(options)].map(([, value = '']) =>
    slashed(path.resolve(parentOf(file), value.replace('${configDir}', '.'))),
  );
}

/** Where a config that extends another may have put one: in some scratch folder of the project. */
function searchProject(project: string, entries: fs.Dirent[], files: Files): string[] {
  const found: string[] = [];
  const search = (start: string, known?: fs.Dirent[]): void => {
    const visit: Walker['visit'] = (file, type) => {
      if (type !== 'folder' && file.endsWith(BUILD_INFO)) found.push(file);
      if (type !== 'folder' || files.isBarrier(file) || files.repository.tracks(file)) return false;
      return relativeTo(start, file).split('/').length <= SEARCH_DEPTH;
    };
    walkBelow(start, { visit }, known);
  };
  search(project, entries);
  const installed = entries.some(({ name }) => name === 'node_modules');
  const caches = installed ? ['.cache', '.tmp'].map((name) => `${project}/node_modules/${name}`) : [];
  for (const folder of caches) if (statOf(folder)?.isDirectory()) search(folder);
  return found;
}

function describes(buildInfo: string, outputs: Globs): boolean {
  const targets = pathsIn(buildInfo, /"(?:outDir|outFile|declarationDir)":"([^"]*)"/g);
  const overlaps = (target: string): boolean =>
    outputs.bases.some((base) => within(base, target) || within(target, base));
  return targets.length === 0 || targets.some(overlaps);
}

/**
 * The build-info files that describe these outputs without being among them.
 * @param folders where the projects that write the outputs may be
 */
export function strayBuildInfo(folders: Iterable<string>, outputs: Globs, files: Files): string[] {
  const found = new Set<string>();
  for (const folder of folders) {
    const entries = entriesOf(folder);
    const paths = entries.map(({ name }) => `${folder}/${name}`);
    const configs = paths.filter((file) => CONFIG.test(nameOf(file)));
    const named = configs.flatMap((config) => pathsIn(config, /"tsBuildInfoFile"\s*:\s*"([^"]+)"/g));
    const present =
      configs.length > 0
        ? searchProject(folder, entries, files)
        : paths.filter((file) => file.endsWith(BUILD_INFO));
    for (const file of [...named, ...present]) found.add(file);
  }
  return [...found].filter(
    (file) => statOf(file)?.isFile() && !outputs.matches(file) && describes(file, outputs),
  );
}

export function removeBuildInfo(strays: readonly string[], files: Files): void {
  const lasting = strays.find((file) => !within(files.root, file) || !files.repository.ignores(file, false));
  if (lasting !== undefined) {
    throw new Error(`${relativeTo(files.root, lasting)} describes its outputs. Add that file to "outputs"`);
  }
  for (const file of strays) removeFile(file);
}
