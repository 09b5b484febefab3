// Which variables a cached task sees, and which of them are in its key.
import fs from 'node:fs';
import path from 'node:path';
import type { Task } from '../graph/model';
import type { Variables } from '../system/variables';
import { WINDOWS } from '../system/windows';
import { realPathOf } from './disk';
import { Memo } from './memo';
import { groupOf, GUESSABLE_LENGTH, plainPart, type Part, type Sealer, type Texts } from './part';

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

const ACCESS = names(`
  GITHUB_TOKEN GH_TOKEN ACTIONS_ID_TOKEN_REQUEST_URL ACTIONS_ID_TOKEN_REQUEST_TOKEN
  SSH_AUTH_SOCK SSH_AGENT_PID GPG_TTY VSCODE_GIT_IPC_HANDLE WSL_INTEROP`);

/** They tell one run, commit, ref, event, job, step, machine, terminal or calling script from another. */
const IDENTITY = names(`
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
  STY ZELLIJ_PANE_ID ZELLIJ_SESSION_NAME GNOME_TERMINAL_SCREEN GNOME_TERMINAL_SERVICE KONSOLE_DBUS_*
  SHELL_SESSION_ID KITTY_WINDOW_ID KITTY_PID KITTY_PUBLIC_KEY ALACRITTY_WINDOW_ID ALACRITTY_SOCKET ALACRITTY_LOG
  WEZTERM_PANE WEZTERM_UNIX_SOCKET TERMINATOR_UUID TILIX_ID VSCODE_IPC_HOOK_CLI
  STARSHIP_SESSION_KEY POSH_SESSION_ID ATUIN_SESSION ATUIN_HISTORY_ID _P9K_TTY _P9K_SSH_TTY
  npm_lifecycle_event npm_lifecycle_script npm_command`);

/** Runners and their images set these, so they are no secret and a miss can name them anywhere. */
const PUBLIC = names(`
  PATH CI LANG LC_* TZ TERM USER LOGNAME NODE_ENV MATRIX_* ImageOS ImageVersion
  GITHUB_ACTIONS GITHUB_API_URL GITHUB_GRAPHQL_URL GITHUB_SERVER_URL
  GITHUB_REPOSITORY GITHUB_REPOSITORY_ID GITHUB_REPOSITORY_OWNER GITHUB_REPOSITORY_OWNER_ID
  RUNNER_OS RUNNER_ARCH RUNNER_DEBUG RUNNER_ENVIRONMENT RUNNER_USER ACCEPT_EULA DEBIAN_FRONTEND SGX_AESM_ADDR
  BOOTSTRAP_HASKELL_NONINTERACTIVE DOTNET_MULTILEVEL_LOOKUP DOTNET_NOLOGO DOTNET_SKIP_FIRST_TIME_EXPERIENCE
  HOMEBREW_CLEANUP_PERIODIC_FULL_DAYS HOMEBREW_NO_AUTO_UPDATE POWERSHELL_DISTRIBUTION_CHANNEL
  SHELL AGENT_TOOLSDIRECTORY ANDROID_HOME ANDROID_SDK_ROOT ANDROID_NDK ANDROID_NDK_* ANT_HOME AZURE_EXTENSION_DIR
  CARGO_HOME CHROME_BIN CHROMEWEBDRIVER EDGEWEBDRIVER GECKOWEBDRIVER CONDA DOTNET_ROOT GHCUP_INSTALL_BASE_PREFIX
  GOROOT GOROOT_* GRADLE_HOME JAVA_HOME JAVA_HOME_* NVM_DIR PIPX_BIN_DIR PIPX_HOME PNPM_HOME RUSTUP_HOME
  pythonLocation Python*_ROOT_DIR SELENIUM_JAR_PATH SWIFT_PATH VCPKG_INSTALLATION_ROOT`);

const CREDENTIALS = names('*TOKEN *SECRET *PASSWORD *SECRET_KEY *SECRET_ACCESS_KEY *PRIVATE_KEY');
/** Bundlers put these into what a browser gets, on purpose. */
const FOR_BROWSERS = names('*PUBLIC_* VITE_* REACT_APP_*');

/** The runner masks a workflow's secrets without telling an action which they are. A short value may be any word. */
export function credentialsIn(env: Variables): string[] {
  return Object.entries(env)
    .filter(
      ([name, value]) =>
        value.length > GUESSABLE_LENGTH && CREDENTIALS.test(name) && !FOR_BROWSERS.test(name),
    )
    .map(([, value]) => value);
}

/** A version manager may give each shell a link of its own to the same folder. */
function withoutLinks(searchPath: string): string {
  return searchPath
    .split(path.delimiter)
    .map((folder) => (path.isAbsolute(folder) && fs.existsSync(folder) ? realPathOf(folder) : folder))
    .join(path.delimiter);
}

/** One task's view of the environment. */
export class VariableRules {
  private readonly words: ReadonlySet<string>;
  private readonly ignored?: RegExp;

  /** @param script all the script text that the task runs */
  constructor(
    private readonly task: Pick<Task, 'env' | 'cache'>,
    script: string,
  ) {
    const literals = Object.values(task.env).filter((value) => typeof value === 'string');
    this.words = new Set([script, ...literals].join(' ').split(/\W+/));
    const ignored = task.cache?.ignoreEnv ?? [];
    if (ignored.length > 0) this.ignored = names(ignored.join(' ').replace(/[^\w\s*]/g, '\\$&'));
  }

  visible(env: Variables): Variables {
    return Object.fromEntries(Object.entries(env).filter(([name]) => !this.withholds(name)));
  }

  hashed(env: Variables): string[] {
    return Object.keys(env).filter((name) => this.hashes(name));
  }

  private hashes(name: string): boolean {
    if (ACCESS.test(name) || this.ignored?.test(name)) return false;
    return Object.hasOwn(this.task.env, name) || !(PLACES.test(name) || this.withholds(name));
  }

  private withholds(name: string): boolean {
    if (!IDENTITY.test(name)) return false;
    return !this.words.has(name) && !Object.hasOwn(this.task.env, name) && !this.ignored?.test(name);
  }
}

export class Environments {
  private readonly parts = new Memo<Part>();

  /** @param roots the root's real path, and the other ways to write it */
  constructor(
    readonly roots: readonly string[],
    private readonly sealer: Sealer,
  ) {}

  /** Makes `partFor` quick for the tasks that add no variables to these. */
  async prepare(env: Variables): Promise<void> {
    try {
      const hashed = new VariableRules({ env: {} }, '').hashed(env);
      await this.sealer.prepare('variables', this.split(hashed, env).closed);
    } catch {
      // `partFor` meets the same trouble, and names the task.
    }
  }

  partFor(rules: VariableRules, env: Variables): Part {
    const hashed = rules.hashed(env);
    // Most tasks of a graph have the same ones.
    return this.parts.of('', [...hashed, ...hashed.map((name) => env[name])], () => {
      const { open, closed } = this.split(hashed, env);
      return groupOf({ open: plainPart('variables', open), closed: this.sealer.seal('variables', closed) });
    });
  }

  /** The same text for every checkout. A result that holds the root's path is tied to it separately. */
  portable(text: string): string {
    return this.roots.reduce((result, root) => result.replaceAll(root, '\0root'), text);
  }

  private meaningOf(name: string, value: string): string {
    // The event's path is the same for every event.
    if (name === 'GITHUB_EVENT_PATH' && fs.existsSync(value)) return fs.readFileSync(value, 'utf8');
    return this.portable(name === 'PATH' ? withoutLinks(value) : value);
  }

  private split(hashed: readonly string[], env: Variables): { open: Texts; closed: Texts } {
    const texts = hashed.map((name) => [name, this.meaningOf(name, env[name] ?? '')] as const);
    const isOpen = ([name]: Texts[number]): boolean => PUBLIC.test(name) || IDENTITY.test(name);
    return { open: texts.filter(isOpen), closed: texts.filter((text) => !isOpen(text)) };
  }
}
