// TypeScript trusts its .tsbuildinfo file over what is on disk. One that outlives the outputs it describes makes
// `tsc -b` write some of them, or none, and pass. An observed task's result holds that file, and any other's must find it.
import path from 'node:path';
import type { Task } from '../../graph/model';
import { readText } from '../../system/files';
import type { Globs } from '../../system/globs';
import { parentOf, relativeTo, slashed, within } from '../../system/paths';
import type { Checkout } from '../checkout';
import { isBuildInfo } from '../files/scratch';
import { walk } from '../files/walk';

const CONFIG = /^tsconfig.*\.json$/;
const SEARCH_DEPTH = 3;

/** The values of some options in a JSON file, as paths from its folder. */
function pathsIn(file: string, options: RegExp): string[] {
  return [...(readText(file) ?? '').matchAll(options)].map(([, value = '']) =>
    slashed(path.resolve(parentOf(file), value.replace('${configDir}', '.'))),
  );
}

function searchProject({ view, repository, isBarrier }: Checkout, project: string): string[] {
  const files = [...view.entries(project).keys()].map((name) => `${project}/${name}`);
  const configs = files.filter((file) => CONFIG.test(relativeTo(project, file)));
  const found = [
    ...files.filter(isBuildInfo),
    ...configs.flatMap((config) => pathsIn(config, /"tsBuildInfoFile"\s*:\s*"([^"]+)"/g)),
  ];
  // A config that extends another may have put one in some untracked folder of the project.
  const starts = [project, `${project}/node_modules/.cache`, `${project}/node_modules/.tmp`];
  for (const start of configs.length > 0 ? starts : []) {
    walk(view, start, (file, type) => {
      if (isBuildInfo(file)) found.push(file);
      if (file === start) return true;
      if (type !== 'folder' || repository.tracks(file) || (start === project && isBarrier(file)))
        return false;
      return relativeTo(start, file).split('/').length <= SEARCH_DEPTH;
    });
  }
  return found;
}

function describes(buildInfo: string, outputs: Globs): boolean {
  const targets = pathsIn(buildInfo, /"(?:outDir|outFile|declarationDir)":"([^"]*)"/g);
  const overlaps = (target: string): boolean =>
    outputs.bases.some((base) => within(base, target) || within(target, base));
  return targets.length === 0 || targets.some(overlaps);
}

/** The untracked build info that describes the task's `outputs` without being among them. */
export function strayBuildInfo(checkout: Checkout, task: Task): string[] {
  const { root, view, repository } = checkout;
  const { folder, outputs } = checkout.of(task);
  if (!outputs) return [];
  const projects = new Set([folder]);
  for (const base of outputs.bases) {
    for (let at = base; at !== root && at !== folder && within(root, at); at = parentOf(at)) {
      if (!outputs.matches(at)) projects.add(at);
    }
  }
  return [...new Set([...projects].flatMap((project) => searchProject(checkout, project)))].filter(
    (file) =>
      within(root, file) &&
      view.info(file)?.type === 'file' &&
      !repository.tracks(file) &&
      checkout.writersOf(file).length === 0 &&
      describes(file, outputs),
  );
}
