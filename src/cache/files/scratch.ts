// The places whose files are neither a task's inputs nor its outputs, and those that installs fill.
import { realPathOf } from '../../system/files';
import { slashed, within } from '../../system/paths';
import type { Variables } from '../../system/variables';

/** Matches a path that has one of these among its folders or as its name. `*` stands for a part of one name. */
function anywhere(list: string): RegExp {
  return new RegExp(`/(?:${choicesOf(list)})(?:/|$)`);
}

function choicesOf(list: string): string {
  return list.trim().split(/\s+/).join('|').replaceAll('.', '\\.').replaceAll('*', '[^/]*');
}

/** Caches that a tool checks for itself, so that they only ever save it time. */
const TOOL_CACHES = anywhere(`
  __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .eslintcache .stylelintcache .turbo .wireit .dagrun
  .nx/cache .nx/workspace-data .parcel-cache .next/cache .angular/cache .rollup.cache .swc .gradle .DS_Store
  node_modules/.vite node_modules/.vite-temp node_modules/.vitest`);
const TOOL_CACHES_OUTSIDE = anywhere(`
  .npm .pnpm-store pnpm/store .yarn/berry .bun/install/cache .node-gyp .ccache .local/state
  .cargo/registry .cargo/git .cargo/.package-cache* .cargo/.global-cache* pkg/mod pkg/sumdb go/telemetry go-build*
  .config/configstore .config/nextjs-nodejs .config/astro .config/turborepo
  node-compile-cache v8-compile-cache* tsx-0 tsx-10* tsx-50* jest_* ts-node-* metro-cache hsperfdata_*`);
const SHARED_CACHE = anywhere('node_modules/.cache');
/** Poetry installs a project's dependencies in the cache folder, and does not check them before it runs a command. */
const INSTALLED_IN_CACHE = anywhere('pypoetry/virtualenvs');
const DEPENDENCY_FOLDERS = anywhere(
  'node_modules .venv venv .yarn/cache .yarn/unplugged .pnp.* vendor/bundle',
);

/** The system's release stands for these, or they only describe the machine. */
const SYSTEM = new RegExp(
  `^/(?:${choicesOf(`
    proc sys dev run var/run selinux etc/selinux etc/ld.so.* etc/localtime etc/timezone etc/locale.* etc/ssl etc/pki
    etc/ca-certificates* etc/hosts etc/host.conf etc/hostname etc/resolv.conf etc/nsswitch.conf etc/gai.conf
    etc/passwd etc/group etc/machine-id usr/lib/locale usr/lib/ssl usr/lib/*/gconv usr/share/locale*
    usr/share/zoneinfo usr/share/ca-certificates usr/lib*/lib*.so* usr/lib*/ld-*.so* usr/lib/*-linux-*/lib*.so*
    usr/lib/*-linux-*/ld-*.so* lib*/lib*.so* lib*/ld-*.so* lib/*-linux-*/lib*.so* lib/*-linux-*/ld-*.so*`)})(?:/|$)`,
);

/** The outermost folder of installed dependencies that holds the path. Give the path from the root, after a `/`. */
export function dependencyFolderOf(path: string): string | undefined {
  const match = DEPENDENCY_FOLDERS.exec(path);
  return match ? path.slice(0, match.index + match[0].length).replace(/\/$/, '') : undefined;
}

/** The name of the npm package that a path lies in, however the package manager lays them out. */
export function packageOf(path: string): string | undefined {
  const name = /.*node_modules\/(?:\.bin\/)?((?:@[^/]+\/)?[^./][^/]*)/.exec(path)?.[1];
  return name ?? /node_modules\/\.(?:pnpm|bun)\/(@?[^@/]+)@/.exec(path)?.[1]?.replace('+', '/');
}

/** TypeScript's record of what it has built. Nobody writes one by hand, and it only ever saves the compiler work. */
export function isBuildInfo(file: string): boolean {
  return /tsbuildinfo(\.json)?$/i.test(file);
}

export function isScratchInCheckout(path: string): boolean {
  return TOOL_CACHES.test(path) || SHARED_CACHE.test(path);
}

/**
 * `tool-cache` never counts, `shared-cache` only where an ancestor wrote it, and `temporary` only where the task
 * read what it did not write. Programs count wherever they are run from.
 */
export type Place = 'checkout' | 'outside' | 'git' | 'temporary' | 'shared-cache' | 'tool-cache' | 'system';

const TOOL_CACHE_VARIABLES = ['GOCACHE', 'GOMODCACHE', 'npm_config_cache', 'PIP_CACHE_DIR', 'CCACHE_DIR'];
/** Those that `Places` depends on. */
export const PLACE_VARIABLES = ['TMPDIR', 'RUNNER_TEMP', 'XDG_CACHE_HOME', 'HOME', ...TOOL_CACHE_VARIABLES];

const OUTPUT_FOLDER_VARIABLE = /(^|_)(TARGET|BUILD|OUT|OUTPUT|DIST|DEST|ARTIFACTS?)_?(DIR|PATH)$|^GOBIN$/i;

/** Sorts real paths into places, for a task with these variables. */
export class Places {
  private readonly temporary: readonly string[];
  private readonly home?: string;
  private readonly sharedCaches: readonly string[];
  private readonly toolCaches: readonly string[];

  /** @param own dagrun's own folders */
  constructor(
    private readonly root: string,
    private readonly gitFolder: string,
    private readonly own: readonly string[],
    env: Variables,
  ) {
    const real = (...folders: (string | undefined)[]): string[] =>
      folders.flatMap((folder) => (folder?.startsWith('/') ? (realPathOf(folder) ?? slashed(folder)) : []));
    const apart = (folders: string[]): string[] => folders.filter((folder) => !within(folder, root));
    this.temporary = real('/tmp', '/var/tmp', env.TMPDIR, env.RUNNER_TEMP);
    this.home = real(env.HOME).find((home) => !this.temporary.includes(home));
    this.sharedCaches = apart(real(env.XDG_CACHE_HOME, env.HOME && `${env.HOME}/.cache`));
    this.toolCaches = apart(real(...TOOL_CACHE_VARIABLES.map((name) => env[name])));
  }

  of(file: string): Place {
    const isIn = (folders: readonly string[]): boolean => folders.some((folder) => within(folder, file));
    if (isIn(this.own)) return 'system';
    if (within(this.gitFolder, file) && file !== this.gitFolder) return 'git';
    if (within(this.root, file)) {
      const path = file.slice(this.root.length);
      // The compiler does not check it against the outputs, so it has to come and go with them.
      if (isBuildInfo(file)) return 'checkout';
      if (TOOL_CACHES.test(path) || isIn(this.toolCaches)) return 'tool-cache';
      return SHARED_CACHE.test(path) || isIn(this.sharedCaches) ? 'shared-cache' : 'checkout';
    }
    if (SYSTEM.test(file)) return 'system';
    if (TOOL_CACHES.test(file) || TOOL_CACHES_OUTSIDE.test(file) || isIn(this.toolCaches))
      return 'tool-cache';
    if (isIn(this.sharedCaches)) return INSTALLED_IN_CACHE.test(file) ? 'outside' : 'shared-cache';
    // What is left in the home folder is meant to last, even if that lies in a temporary folder.
    const home = this.home !== undefined && within(this.home, file) ? this.home : undefined;
    return isIn(this.temporary.filter((folder) => !home || within(home, folder))) ? 'temporary' : 'outside';
  }

  /** The output folders that a variable such as CARGO_TARGET_DIR puts in a temporary folder. Their files are meant to last. */
  namedIn(env: Variables): string[] {
    return Object.entries(env)
      .filter(([name, value]) => value.startsWith('/') && OUTPUT_FOLDER_VARIABLE.test(name))
      .map(([, value]) => realPathOf(value) ?? value)
      .filter(
        (folder) =>
          this.of(folder) === 'temporary' && !this.isTemporaryRoot(folder) && !within(folder, this.root),
      );
  }

  /** Whether this is a temporary folder itself, in which anything may come and go. */
  isTemporaryRoot(folder: string): boolean {
    return this.temporary.includes(folder);
  }
}
