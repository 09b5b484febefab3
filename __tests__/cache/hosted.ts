// The variables of a GitHub-hosted Ubuntu runner. The names and shapes are those of public job logs; the values are made up.
import { randomBytes, randomInt, randomUUID } from 'node:crypto';

const IMAGE = {
  ACCEPT_EULA: 'Y',
  AGENT_TOOLSDIRECTORY: '/opt/hostedtoolcache',
  ANDROID_SDK_ROOT: '/usr/local/lib/android/sdk',
  CHROME_BIN: '/usr/bin/google-chrome',
  DEBIAN_FRONTEND: 'noninteractive',
  DOTNET_NOLOGO: '1',
  GITHUB_API_URL: 'https://api.github.com',
  GITHUB_REPOSITORY_ID: '4242',
  GITHUB_REPOSITORY_OWNER: 'octo',
  GITHUB_SERVER_URL: 'https://github.com',
  GRADLE_HOME: '/usr/share/gradle-9.1.0',
  HOMEBREW_NO_AUTO_UPDATE: '1',
  ImageOS: 'ubuntu24',
  ImageVersion: '20261101.360.1',
  JAVA_HOME: '/usr/lib/jvm/temurin-17-jdk-amd64',
  LANG: 'C.UTF-8',
  LOGNAME: 'runner',
  POWERSHELL_DISTRIBUTION_CHANNEL: 'GitHub-Actions-ubuntu24',
  RUNNER_ARCH: 'X64',
  RUNNER_ENVIRONMENT: 'github-hosted',
  RUNNER_OS: 'Linux',
  RUNNER_TOOL_CACHE: '/opt/hostedtoolcache',
  USER: 'runner',
};

/** What differs from one machine, run and step to the next. */
function machine() {
  const number = () => String(randomInt(1e9));
  const sha = randomBytes(20).toString('hex');
  return {
    ...IMAGE,
    ACTIONS_ORCHESTRATION_ID: `${randomUUID()}.build.__default`,
    GITHUB_ACTOR_ID: number(),
    GITHUB_RUN_NUMBER: number(),
    GITHUB_SHA: sha,
    GITHUB_STATE: `/home/runner/work/_temp/_runner_file_commands/save_state_${randomUUID()}`,
    GITHUB_WORKFLOW_SHA: sha,
    INVOCATION_ID: randomBytes(16).toString('hex'),
    JOURNAL_STREAM: `9:${number()}`,
    RUNNER_NAME: `GitHub Actions ${number()}`,
    RUNNER_TRACKING_ID: `github_${randomUUID()}`,
    SYSTEMD_EXEC_PID: number(),
  };
}

export const hostedPush = () => ({
  ...machine(),
  GITHUB_ACTION: '__OWNER_dagrun',
  GITHUB_ACTION_REF: 'v1',
  GITHUB_ACTOR: 'octo',
  GITHUB_HEAD_REF: '',
  GITHUB_REF_NAME: 'main',
  GITHUB_REF_PROTECTED: 'true',
  GITHUB_REF_TYPE: 'branch',
  GITHUB_RETENTION_DAYS: '90',
  GITHUB_TRIGGERING_ACTOR: 'octo',
  MEMORY_PRESSURE_WATCH: '/sys/fs/cgroup/system.slice/runner-provisioner.service/memory.pressure',
  RUNNER_PERFLOG: '/home/runner/perflog',
  SHLVL: '1',
  STATS_KEEPALIVE: 'false',
  STATS_VMD: 'true',
});

export const hostedPullRequest = () => ({
  ...machine(),
  ACTIONS_ID_TOKEN_REQUEST_TOKEN: randomUUID(),
  ENABLE_RUNNER_TRACING: 'true',
  GITHUB_ACTION: 'checks',
  GITHUB_ACTION_REF: 'v1.0.0',
  GITHUB_ACTOR: 'dependabot[bot]',
  GITHUB_HEAD_REF: 'topic',
  GITHUB_REF_NAME: '7/merge',
  GITHUB_REF_PROTECTED: 'false',
  GITHUB_REF_TYPE: 'branch',
  GITHUB_RUN_ATTEMPT: '2',
  GITHUB_TOKEN: randomUUID(),
  GITHUB_TRIGGERING_ACTOR: 'octo',
  MEMORY_PRESSURE_WATCH: '/sys/fs/cgroup/system.slice/hosted-compute-agent.service/memory.pressure',
  SHLVL: '2',
  XDG_RUNTIME_DIR: '/run/user/1001',
});
