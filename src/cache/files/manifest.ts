import { readText } from '../../system/files';

export interface Manifest {
  readonly scripts?: Readonly<Record<string, unknown>>;
  readonly workspaces?: unknown;
}

/** The folder's package.json. A broken one counts as empty, and is left for the package manager to report. */
export function manifestIn(folder: string): Manifest {
  const text = readText(`${folder}/package.json`)?.trim() ?? '{}';
  try {
    return { ...(JSON.parse(text) as Manifest) };
  } catch {
    return {};
  }
}
