import { execFileSync } from 'node:child_process';
import { commitAll } from '../../support/commit';
import { runInProcess } from '../../support/in-process';
import { Project, temporaryFolder } from '../../support/project';
import { installed, testWith } from '../../support/tools';
import { verdictsOf } from '../support';

/** `test`, where strace and these programs are installed. */
export const observedWith = (...tools) =>
  testWith(['strace', ...tools].join(' and '), () => ['strace', ...tools].every(installed));

export const observed = observedWith();

/** A committed project whose checkouts all share one cache, as the jobs of a repository do. */
export class Checkout extends Project {
  env = { DAGRUN_DIR: temporaryFolder() };

  /** @param graph a value, or the script of the only task, `task`, which is cached */
  static of(graph, files = {}, env = {}) {
    const checkout = new Checkout({
      'dagrun.yml': typeof graph === 'string' ? { task: { run: graph, cache: true } } : graph,
      '.gitignore': 'dist\nnode_modules\n*.log\n.env\n',
      ...files,
    });
    Object.assign(checkout.env, env);
    commitAll(checkout.dir);
    return checkout;
  }

  /** Commits, and gives a fresh checkout at another path. */
  clone(changes = {}) {
    this.write(changes);
    commitAll(this.dir);
    const copy = Object.assign(new Checkout(), { env: this.env });
    execFileSync('git', ['clone', '--quiet', this.dir, copy.dir]);
    return copy;
  }

  /** From src/. `startRun` and `cli` go through dist/. */
  run(args = [], { env } = {}) {
    return runInProcess(this, args, { ...this.env, ...env });
  }

  start(args, { env = {}, ...options } = {}) {
    return super.start(args, { env: { ...this.env, ...env }, ...options });
  }

  /** Makes the changes and runs. Gives each task's verdict, or the warning if a result was not stored. */
  async verdicts(changes = {}, args = []) {
    this.write(changes);
    const result = await this.run(args);
    const refusal = /No result was stored.*/.exec(result.stdout + result.stderr);
    return { ...verdictsOf(result), ...(refusal && { refusal: refusal[0] }) };
  }

  /** The same, for the task named `task`. */
  async verdict(changes) {
    const { task, refusal } = await this.verdicts(changes);
    return refusal ?? task;
  }
}
