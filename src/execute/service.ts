// A service's attempt: it is started, probed until it is ready, and fails if it ends before it is stopped.
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import type { Probe, Service } from '../graph/model';
import { after, comesWithin } from '../system/clock';
import { messageOf } from '../system/errors';
import { formatDuration } from '../system/format';
import { Attempt, type AttemptResult, type AttemptSetup, type Running } from './attempt';
import { NOTHING_WRITTEN, type Written } from './attempt-files';
import type { Executor } from './executor';
import { probePort, type ProbeResult, probeUrl } from './probes';

const MAX_PROBE_PAUSE_MS = 250;
/** A request that is unanswered for this long stays open, but another is sent, in case the first was lost. */
const RESEND_MS = 5000;
/** Enough of earlier output to find a text that was split between two reads, colour codes and all. */
const LOG_OVERLAP = 1024;

export class ServiceAttempt implements Running {
  readonly result: Promise<AttemptResult>;
  private attempt?: Attempt;
  private probeAttempt?: Attempt;
  /** Aborted once the service is ready or is being stopped. */
  private readonly probing = new AbortController();
  private stopReason?: string;
  private lastTry?: string;
  private ready = false;
  private logSeen = false;
  private recentLog = '';
  private readonly decoder = new TextDecoder();

  constructor(
    private readonly executor: Executor,
    private readonly setup: AttemptSetup,
    private readonly service: Service,
    private readonly onReady: (written: Written) => void,
  ) {
    setMaxListeners(0, this.probing.signal);
    this.result = this.run();
  }

  async stop(failure: string): Promise<void> {
    this.stopReason ??= failure;
    this.probing.abort();
    await Promise.all([this.attempt?.stop(failure), this.probeAttempt?.stop(failure)]);
  }

  private async run(): Promise<AttemptResult> {
    const { probe, timeoutMs } = this.service;
    // Otherwise its dependents could pass against some other server.
    if (probe?.kind === 'port' || probe?.kind === 'url') {
      const { passed } = await this.check(probe, AbortSignal.timeout(RESEND_MS));
      const failure = passed ? `something else already answers on ${describe(probe)}` : this.stopReason;
      if (failure !== undefined) return { ...NOTHING_WRITTEN, exitCode: null, failure };
    }

    const onOutput = (bytes: Buffer): void => {
      this.setup.onOutput(bytes);
      if (probe?.kind === 'log' && !this.logSeen) this.searchLog(bytes, probe.text);
    };
    const attempt = (this.attempt = new Attempt(this.executor, { ...this.setup, onOutput }));
    const timer = after(timeoutMs, () => {
      if (this.ready) return;
      const lastTry = this.lastTry === undefined ? '' : ` (last try: ${this.lastTry})`;
      void this.stop(
        `not ready after ${formatDuration(timeoutMs)}: still waiting for ${describe(probe)}${lastTry}`,
      );
    });
    void this.poll(attempt);

    const result = await attempt.result;
    clearTimeout(timer);
    const early = `the service ended ${this.ready ? 'while it was still needed' : 'before it was ready'}`;
    const failure = attempt.wasStopped ? result.failure : `${early}: ${result.failure ?? 'exit code 0'}`;
    await this.stop(early);
    return { ...result, failure };
  }

  private async poll(attempt: Attempt): Promise<void> {
    const { probe } = this.service;
    for (let pauseMs = 5; ; pauseMs = Math.min(MAX_PROBE_PAUSE_MS, pauseMs * 1.3)) {
      await sleep(pauseMs);
      if (this.probing.signal.aborted) return;
      const tried = this.tryOnce(attempt).catch((error: unknown) => this.stop(messageOf(error)));
      if (probe?.kind !== 'port' && probe?.kind !== 'url') await tried;
      else if (!(await comesWithin(MAX_PROBE_PAUSE_MS, tried))) {
        this.lastTry = 'no answer yet';
        await comesWithin(RESEND_MS, tried);
      }
    }
  }

  private async tryOnce(attempt: Attempt): Promise<void> {
    const { signal } = this.probing;
    const { passed, got } = await this.check(this.service.probe, signal);
    if (signal.aborted) return;
    this.lastTry = got;
    if (!passed) return;
    this.ready = true;
    this.probing.abort();
    this.onReady(attempt.written());
  }

  private async check(probe: Probe | undefined, signal: AbortSignal): Promise<ProbeResult> {
    switch (probe?.kind) {
      case undefined:
        return { passed: true };
      case 'port':
        return probePort(probe.port, signal);
      case 'url':
        return probeUrl(probe.url, signal);
      case 'log':
        return { passed: this.logSeen };
      case 'run': {
        this.probeAttempt = new Attempt(this.executor, {
          task: {
            ...this.setup.task,
            run: probe.script,
            args: undefined,
            timeoutMs: undefined,
            retry: undefined,
          },
          env: (own) => this.setup.env(own),
          onOutput: () => undefined,
        });
        const { failure } = await this.probeAttempt.result;
        this.probeAttempt = undefined;
        return { passed: failure === undefined, got: failure };
      }
    }
  }

  private searchLog(bytes: Buffer, wanted: string): void {
    const text = this.recentLog + this.decoder.decode(bytes, { stream: true });
    this.logSeen = stripVTControlCharacters(text).includes(wanted);
    this.recentLog = text.slice(-(wanted.length + LOG_OVERLAP));
  }
}

function describe(probe: Probe | undefined): string {
  if (probe?.kind === 'port') return `port ${probe.port}`;
  if (probe?.kind === 'url') return probe.url;
  return probe?.kind === 'log' ? `"${probe.text}" in its output` : 'its ready command to pass';
}
