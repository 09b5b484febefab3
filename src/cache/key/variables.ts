// Which variables a cached task sees, and which of them are in its key.
import fs from 'node:fs';
import path from 'node:path';
import type { Task } from '../../graph/model';
import { readText, realPathOf } from '../../system/files';
import { memoize } from '../../system/lists';
import type { Variables } from '../../system/variables';
import { WINDOWS } from '../../system/windows';
import type { Checkout } from '../checkout';
import { Derived } from '../derived';
import { groupOf, type KeyNode } from './node';
import { plainNode, type Texts } from './sealer';

/** Matches whole names, given with white space between them. `*` stands for any text. */
function names(list: string): RegExp {
  const choices = list.trim().split(/\s+/).join('|').replaceAll('*', '.*');
  return new RegExp(`^(?:${choices})$`, WINDOWS ? 'i' : '');
}

/** They only say where things are. */
const PLACES = names(`
  HOME USERPROFILE PWD OLDPWD INIT_CWD _ SHLVL TMPDIR TMP TEMP XDG_RUNTIME_DIR XDG_*_HOME FNM_MULTISHELL_PATH
  GITHUB_WORKSPACE RUNNER_WORKSPACE RUNNER_TEMP RUNNER_TOOL_CACHE RUNNER_TRACKING_ID
  GITHUB_OUTPUT GITHUB_ENV GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY GITHUB_ARTIFACTS GITHUB_ARTIFACTS_LIST
  DAGRUN_DIR DAGRUN_TASK DAGRUN_EVENTS DAGRUN_CALLERS`);

/** They open doors, and differ from job to job. */
const ACCESS = names(`
  GITHUB_TOKEN GH_TOKEN ACTIONS_ID_TOKEN_REQUEST_URL ACTIONS_ID_TOKEN_REQUEST_TOKEN
  ACTIONS_RUNTIME_TOKEN ACTIONS_RUNTIME_URL ACTIONS_RESULTS_URL ACTIONS_CACHE_URL
  NODE_AUTH_TOKEN NPM_TOKEN NPM_AUTH_TOKEN YARN_NPM_AUTH_TOKEN npm_config_*_authToken CODEARTIFACT_AUTH_TOKEN
  CARGO_REGISTRY_TOKEN CARGO_REGISTRIES_*_TOKEN UV_INDEX_*_PASSWORD TURBO_TOKEN NX_CLOUD_ACCESS_TOKEN
  SSH_AUTH_SOCK SSH_AGENT_PID GPG_TTY VSCODE_GIT_IPC_HANDLE WSL_INTEROP`);

/** They tell one run, commit, ref, event, job, step, machine, terminal or calling script from another. */
export const IDENTITY_NAMES = `
  GITHUB_RUN_ID GITHUB_RUN_NUMBER GITHUB_RUN_ATTEMPT GITHUB_RETENTION_DAYS ACTIONS_ORCHESTRATION_ID
  GITHUB_SHA GITHUB_REF GITHUB_REF_NAME GITHUB_REF_TYPE GITHUB_REF_PROTECTED GITHUB_HEAD_REF GITHUB_BASE_REF
  GITHUB_EVENT_NAME GITHUB_EVENT_PATH GITHUB_ACTOR GITHUB_ACTOR_ID GITHUB_TRIGGERING_ACTOR
  GITHUB_WORKFLOW GITHUB_WORKFLOW_REF GITHUB_WORKFLOW_SHA GITHUB_JOB
  GITHUB_ACTION GITHUB_ACTION_PATH GITHUB_ACTION_REF GITHUB_ACTION_REPOSITORY
  RUNNER_NAME RUNNER_PERFLOG ENABLE_RUNNER_TRACING HOSTNAME COMPUTERNAME LOGONSERVER USERDOMAIN
  USERDOMAIN_ROAMINGPROFILE PROCESSOR_IDENTIFIER PROCESSOR_LEVEL PROCESSOR_REVISION
  INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID MEMORY_PRESSURE_WATCH MEMORY_PRESSURE_WRITE
  STATS_BLT STATS_D STATS_D_D STATS_D_TC STATS_EXT STATS_EXTP STATS_KEEPALIVE STATS_NM STATS_PFS STATS_PIP
  STATS_RDCL STATS_TIS STATS_TRP STATS_UE STATS_V3PS STATS_VMD STATS_VMFE
  XPC_SERVICE_NAME SECURITYSESSIONID LaunchInstanceID XDG_SESSION_ID
  SSH_CLIENT SSH_CONNECTION SSH_TTY TERM_SESSION_ID ITERM_SESSION_ID WT_SESSION WINDOWID TMUX TMUX_PANE
  STY ZELLIJ_PANE_ID ZELLIJ_SESSION_NAME GNOME_TERMINAL_SCREEN GNOME_TERMINAL_SERVICE KONSOLE_DBUS_SERVICE
  KONSOLE_DBUS_SESSION KONSOLE_DBUS_WINDOW
  SHELL_SESSION_ID KITTY_WINDOW_ID KITTY_PID KITTY_PUBLIC_KEY ALACRITTY_WINDOW_ID ALACRITTY_SOCKET ALACRITTY_LOG
  WEZTERM_PANE WEZTERM_UNIX_SOCKET TERMINATOR_UUID TILIX_ID VSCODE_IPC_HOOK_CLI
  STARSHIP_SESSION_KEY POSH_SESSION_ID ATUIN_SESSION ATUIN_HISTORY_ID _P9K_TTY _P9K_SSH_TTY
  npm_lifecycle_event npm_lifecycle_script npm_command`;
const IDENTITY = names(IDENTITY_NAMES);

/** They describe the machine, its vendor, or the git command whose hook is running. */
const SURROUNDINGS = names(`
  HCA_* SGX_AESM_ADDR BLACKSMITH_* RUNS_ON_* BUILDJET_* WARPBUILD_* NSC_* DEPOT_* UBICLOUD_* CIRRUS_* CODEBUILD_*
  ACTIONS_RUNNER_* KUBERNETES_PORT* KUBERNETES_SERVICE_*
  GIT_AUTHOR_* GIT_COMMITTER_* GIT_DIR GIT_INDEX_FILE GIT_PREFIX GIT_EDITOR GIT_EXEC_PATH GIT_REFLOG_ACTION`);

/** They change with each runner image. An observed task's record holds the tools that it used instead. */
const IMAGE = names(`
  ImageVersion GRADLE_HOME GOROOT_* JAVA_HOME_* ANDROID_HOME ANDROID_SDK_ROOT ANDROID_NDK ANDROID_NDK_* ANT_HOME
  SELENIUM_JAR_PATH SWIFT_PATH CHROMEWEBDRIVER EDGEWEBDRIVER GECKOWEBDRIVER`);

/** dagrun, runners and their images set these, so they are no secret and a miss can name them anywhere. */
const PUBLIC = names(`
  PATH CI LANG LC_* TZ TERM USER LOGNAME NODE_ENV MATRIX_* DAGRUN_PACKAGE ImageOS ImageVersion
  GITHUB_ACTIONS GITHUB_API_URL GITHUB_GRAPHQL_URL GITHUB_SERVER_URL
  GITHUB_REPOSITORY GITHUB_REPOSITORY_ID GITHUB_REPOSITORY_OWNER GITHUB_REPOSITORY_OWNER_ID
  RUNNER_OS RUNNER_ARCH RUNNER_DEBUG RUNNER_ENVIRONMENT RUNNER_USER ACCEPT_EULA DEBIAN_FRONTEND SGX_AESM_ADDR
  BOOTSTRAP_HASKELL_NONINTERACTIVE DOTNET_MULTILEVEL_LOOKUP DOTNET_NOLOGO DOTNET_SKIP_FIRST_TIME_EXPERIENCE
  HOMEBREW_CLEANUP_PERIODIC_FULL_DAYS HOMEBREW_NO_AUTO_UPDATE POWERSHELL_DISTRIBUTION_CHANNEL
  SHELL AGENT_TOOLSDIRECTORY ANDROID_HOME ANDROID_SDK_ROOT ANDROID_NDK ANDROID_NDK_* ANT_HOME AZURE_EXTENSION_DIR
  CARGO_HOME CHROME_BIN CHROMEWEBDRIVER EDGEWEBDRIVER GECKOWEBDRIVER CONDA DOTNET_ROOT GHCUP_INSTALL_BASE_PREFIX
  GOROOT GOROOT_* GRADLE_HOME JAVA_HOME JAVA_HOME_* NVM_DIR PIPX_BIN_DIR PIPX_HOME PNPM_HOME RUSTUP_HOME
  pythonLocation Python*_ROOT_DIR SELENIUM_JAR_PATH SWIFT_PATH VCPKG_INSTALLATION_ROOT`);

/** One task's view of the environment. */
export class VariableRules {
  private readonly words: ReadonlySet<string>;
  private readonly ignored: RegExp;

  /**
   * @param script all the script text that the task runs
   * @param ignoreEnv the run's `ignore-env`
   */
  constructor(
    private readonly task: Pick<Task, 'env' | 'cache'>,
    script: string,
    ignoreEnv: readonly string[],
  ) {
    const literals = Object.values(task.env).filter((value) => typeof value === 'string');
    this.words = new Set([...[script, ...literals].join(' ').split(/\W+/), ...Object.keys(task.env)]);
    this.ignored = names(
      [...ignoreEnv, ...(task.cache?.ignoreEnv ?? [])].join(' ').replace(/[^\w\s*]/g, '\\$&'),
    );
  }

  /** Whether the task's script or `env` has the name. */
  mentions(name: string): boolean {
    return this.words.has(name);
  }

  /** Whether the variable identifies the run, and the task gets it only if some code asks for it. */
  isOnRequest(name: string): boolean {
    return IDENTITY.test(name) && !this.mentions(name) && !this.ignored.test(name);
  }

  isKeyed(name: string, observed: boolean): boolean {
    if (ACCESS.test(name) || this.ignored.test(name)) return false;
    if (PLACES.test(name)) return Object.hasOwn(this.task.env, name);
    return (
      this.mentions(name) ||
      !(IDENTITY.test(name) || SURROUNDINGS.test(name) || (observed && IMAGE.test(name)))
    );
  }
}

export function isIdentity(name: string): boolean {
  return IDENTITY.test(name);
}

export class VariableNodes {
  /** Sealing is slow, and most tasks of a graph differ only in variables that need none. */
  private readonly sealed = new Map<string, Promise<KeyNode>>();
  private readonly realFolders: Derived<string>;

  constructor(private readonly checkout: Checkout) {
    this.realFolders = new Derived(checkout.view);
  }

  /** The node for those of these variables that are set. */
  async of(names: readonly string[], env: Variables): Promise<KeyNode> {
    const set = names.filter((name) => Object.hasOwn(env, name));
    const isOpen = (name: string): boolean => PUBLIC.test(name) || IDENTITY.test(name);
    const textsOf = (some: readonly string[]): Texts => some.map((name) => [name, this.meaningOf(name, env)]);
    const others = set.filter((name) => !isOpen(name));
    const closed = memoize(this.sealed, others.map((name) => `${name}=${env[name] ?? ''}`).join('\0'), () =>
      this.checkout.sealer.seal('variables', textsOf(others)),
    );
    return groupOf({ open: plainNode('variables', textsOf(set.filter(isOpen))), closed: await closed });
  }

  meaningOf(name: string, env: Variables): string {
    const value = env[name] ?? '';
    // The event's path is the same for every event.
    if (name === 'GITHUB_EVENT_PATH') return readText(value) ?? value;
    return this.checkout.portable(name === 'PATH' ? this.plainSearchPath(value, env.GIT_EXEC_PATH) : value);
  }

  /** A version manager may give each shell a link of its own to the same folder, and git adds a folder for its hooks. */
  private plainSearchPath(searchPath: string, gitFolder: string | undefined): string {
    const real = (folder: string): string =>
      (path.isAbsolute(folder) && fs.existsSync(folder) && realPathOf(folder)) || folder;
    return searchPath
      .split(path.delimiter)
      .filter((folder) => folder !== gitFolder)
      .map((folder) => this.realFolders.of(folder, () => real(folder)))
      .join(path.delimiter);
  }
}
