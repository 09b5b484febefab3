// TypeScript trusts its .tsbuildinfo file over what is on disk. One that outlives the outputs it describes makes
// `tsc -b` write some of them, or none, and pass.
import path from 'node:path';
import type { Globs } from '../globs';
import { nameOf, parentOf, relativeTo, slashed, within } from '../paths';
import { entriesOf, readText, removeFile, statOf } from './disk';
import type { Files } from './files';
import { BUILD_INFO } from './repository';
import { walk } from './walk';

const CONFIG = /^tsconfig.*\.json$/;
const SEARCH_DEPTH = 3;

/** The values of some options in a JSON file, as paths from its folder. */
function pathsIn(file: string, options: RegExp): string[] {
  return [...(readText(file) ?? '').matchAll(options)].map(([, value = '']) =>
    slashed(path.resolve(parentOf(file), value.replace('${configDir}', '.'))),
  );
}

/**
 * Where a config that extends another may have put one: in some scratch folder of the project.
 * @param entries all that is in the project's folder
 */
function searchProject(project: string, entries: readonly string[], files: Files, found: Set<string>): void {
  const isScratch = (folder: string): boolean => !files.isBarrier(folder) && !files.repository.tracks(folder);
  const search = (start: string, depth: number): void =>
    walk(start, {
      visit: (file, type) => {
        if (type === 'file' && file.endsWith(BUILD_INFO)) found.add(file);
        if (type !== 'folder' || file === start) return type === 'folder';
        return isScratch(file) && relativeTo(start, file).split('/').length <= depth;
      },
    });
  for (const entry of entries.filter(isScratch)) search(entry, SEARCH_DEPTH - 1);
  if (!entries.includes(`${project}/node_modules`)) return;
  for (const name of ['.cache', '.tmp']) search(`${project}/node_modules/${name}`, SEARCH_DEPTH);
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
    const entries = entriesOf(folder).map(({ name }) => `${folder}/${name}`);
    const configs = entries.filter((file) => CONFIG.test(nameOf(file)));
    const named = configs.flatMap((config) => pathsIn(config, /"tsBuildInfoFile"\s*:\s*"([^"]+)"/g));
    for (const file of [...named, ...entries.filter((entry) => entry.endsWith(BUILD_INFO))]) found.add(file);
    if (configs.length > 0) searchProject(folder, entries, files, found);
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
