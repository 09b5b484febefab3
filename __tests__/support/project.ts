// A temporary folder, and the built command line and Action to run in it.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { transcript } from './transcript';

export const ROOT = path.join(__dirname, '../..');
export const CLI = path.join(ROOT, 'dist/cli/index.js');
export const ACTION = path.join(ROOT, 'dist/action/index.js');
export const TRANSFERS = path.join(ROOT, 'dist/transfers/index.js');

// The tests start dagrun hundreds of times. This spares V8 compiling the same bundle each time, and sets no variable.
const NODE = [process.execPath, '--require', path.join(__dirname, 'compile-cache.cjs')];

const folders = [];
afterAll(() => folders.forEach((folder) => fs.rmSync(folder, { recursive: true, force: true })));

export function temporaryFolder() {
  folders.push(fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'dagrun-test-'))));
  return folders.at(-1);
}

// The tests may themselves run under GitHub Actions, npm or dagrun, none of which should show.
// They talk to no other machine, and extra certificates would double the time that Node takes to start.
export const CLEAN_ENV = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) =>
      !/^(GITHUB_|RUNNER_|ACTIONS_|INPUT_|DAGRUN_|npm_|(CI|FORCE_COLOR|NO_COLOR|INIT_CWD|NODE_EXTRA_CA_CERTS)$)/.test(
        name,
      ),
  ),
);

/** Starts a program. `done` gives its exit code and output; `printed(text)` waits for that text. */
export function start(argv, { input = '', ...options } = {}) {
  const child = spawn(argv[0], argv.slice(1), options);
  const seen = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'])
    child[name]
      .setEncoding('utf8')
      .on('data', (text) => (seen[name] += text))
      .on('data', transcript());
  child.stdin.on('error', () => {}).end(input);
  const done = new Promise((resolve) =>
    child.on('close', (code, signal) => resolve({ code, signal, ...seen })),
  );
  const printed = (text) =>
    new Promise((resolve, reject) => {
      const check = () => seen.stdout.includes(text) && resolve(seen.stdout);
      child.stdout.on('data', check);
      check();
      done.then(() => reject(new Error(`Never printed "${text}":\n${seen.stdout}${seen.stderr}`)));
    });
  return { child, done, printed };
}

/** Reads a file that @actions/core wrote name and value pairs to. */
function pairs(text) {
  return Object.fromEntries(
    [...text.matchAll(/^(.+?)<<(ghadelimiter_\S+)\n([^]*?)\n\2$/gm)].map((m) => [m[1], m[3]]),
  );
}

const readIfThere = (file) => (file && fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : undefined);

export const tasksById = (report) => Object.fromEntries((report?.tasks ?? []).map((task) => [task.id, task]));

/** Adds the parsed report, and its tasks by id. */
function withReport(result, file) {
  const report = JSON.parse(readIfThere(file) ?? 'null');
  return { ...result, report, tasks: tasksById(report) };
}

export class Project {
  dir = temporaryFolder();

  /** @param files the text of `dagrun.yml`, or a map from path to text (or to a value, written as JSON) */
  constructor(files = {}) {
    this.write(typeof files === 'string' ? { 'dagrun.yml': files } : files);
  }

  path(file) {
    return path.join(this.dir, file);
  }

  write(files) {
    for (const [file, content] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(this.path(file)), { recursive: true });
      const plain = typeof content === 'string' || Buffer.isBuffer(content);
      fs.writeFileSync(this.path(file), plain ? content : JSON.stringify(content, null, 2));
    }
  }

  read(file) {
    return fs.readFileSync(this.path(file), 'utf8');
  }

  lines(file) {
    return this.read(file).split('\n').slice(0, -1);
  }

  exists(file) {
    return fs.existsSync(this.path(file));
  }

  /** The command line, with exactly these arguments. */
  start(args = [], { env = {}, ...options } = {}) {
    return start([...NODE, CLI, ...args], {
      cwd: this.dir,
      env: { ...CLEAN_ENV, ...env },
      ...options,
    });
  }

  cli(args, options) {
    return this.start(args, options).done;
  }

  /** `dagrun run`, with its report and summary read back. */
  startRun(args = [], options) {
    const [report, summary] = ['report.json', 'summary.md'].map((name) => path.join(temporaryFolder(), name));
    const running = this.start(['run', '--report', report, '--summary', summary, ...args], options);
    const done = running.done.then((result) =>
      withReport({ ...result, summary: readIfThere(summary) }, report),
    );
    return { ...running, done };
  }

  run(args, options) {
    return this.startRun(args, options).done;
  }

  /** The Action, started as the runner starts it, in a job of its own unless `env` gives a RUNNER_TEMP. */
  startAction(inputs = {}, { env = {}, ...options } = {}) {
    const temp = temporaryFolder();
    const files = Object.fromEntries(
      ['OUTPUT', 'ENV', 'PATH', 'STEP_SUMMARY'].map((name) => [`GITHUB_${name}`, path.join(temp, name)]),
    );
    for (const file of Object.values(files)) fs.writeFileSync(file, '');
    const running = start([...NODE, ACTION], {
      cwd: this.dir,
      env: {
        ...CLEAN_ENV,
        CI: 'true',
        GITHUB_ACTIONS: 'true',
        GITHUB_JOB: 'build',
        GITHUB_WORKSPACE: this.dir,
        RUNNER_TEMP: temp,
        ...files,
        ...Object.fromEntries(
          Object.entries(inputs).map(([name, value]) => [`INPUT_${name.toUpperCase()}`, value]),
        ),
        ...env,
      },
      ...options,
    });
    const done = running.done.then((result) => {
      const outputs = pairs(readIfThere(files.GITHUB_OUTPUT));
      const written = {
        outputs,
        env: pairs(readIfThere(files.GITHUB_ENV)),
        path: readIfThere(files.GITHUB_PATH).split('\n').slice(0, -1),
        summary: readIfThere(files.GITHUB_STEP_SUMMARY),
      };
      return withReport({ ...result, ...written }, outputs.report);
    });
    return { ...running, done };
  }

  action(inputs, options) {
    return this.startAction(inputs, options).done;
  }
}
