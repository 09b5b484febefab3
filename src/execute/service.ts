// A service's attempt: started, probed until it is ready, and failed if it ends before it is told to.
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { after } from '../system/clock';
import type { Probe, Service } from '../graph/model';
import { messageOf } from '../system/errors';
import { formatDuration } from '../system/format';
import { Attempt, type AttemptResult, type AttemptSetup, type Running } from './attempt';
import { NOTHING_WRITTEN, type Written } from './attempt-files';
import type { Executor } from './executor';

const MAX_PROBE_PAUSE_MS = 250;
const NETWORK_TIMEOUT_MS = 5000;
/** Enough of earlier output to find a text that two reads have cut in half, colour codes and all. */
const LOG_OVERLAP = 1024;

export class ServiceAttempt implements Running {
  readonly result: Promise<AttemptResult>;
  private attempt?: Attempt;
  private probeAttempt?: Attempt;
  private over = false;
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
    this.result = this.run();
  }

  async stop(failure: string): Promise<void> {
    this.over = true;
    await Promise.all([this.attempt?.stop(failure), this.probeAttempt?.stop(failure)]);
  }

  private async run(): Promise<AttemptResult> {
    const { probe, timeoutMs } = this.service;
    // Otherwise its dependents could pass against some other server.
    const taken = (probe?.kind === 'port' || probe?.kind === 'url') && (await this.passes(probe));
    if (taken || this.over) {
      return {
        ...NOTHING_WRITTEN,
        exitCode: null,
        failure: `something else already answers on ${target(probe)}`,
      };
    }

    const onOutput = (bytes: Buffer): void => {
      this.setup.onOutput(bytes);
      if (probe?.kind === 'log' && !this.logSeen) this.scan(bytes, probe.text);
    };
    const attempt = (this.attempt = new Attempt(this.executor, { ...this.setup, onOutput }));
    const late = `not ready after ${formatDuration(timeoutMs)}: still waiting for ${target(probe)}`;
    const timer = after(timeoutMs, () => void (this.ready || this.stop(late)));
    this.poll(attempt).catch((error: unknown) => this.stop(messageOf(error)));

    const result = await attempt.result;
    clearTimeout(timer);
    const early = `the service ended ${this.ready ? 'while it was still needed' : 'before it was ready'}`;
    const failure = attempt.wasStopped ? result.failure : `${early}: ${result.failure ?? 'exit code 0'}`;
    await this.stop(early);
    return { ...result, failure };
  }

  private async poll(attempt: Attempt): Promise<void> {
    const { probe } = this.service;
    for (let pause = 5; !this.ready; pause = Math.min(MAX_PROBE_PAUSE_MS, pause * 1.3)) {
      await sleep(pause);
      const passed = !this.over && (!probe || (await this.passes(probe)));
      if (this.over) return;
      if (!passed) continue;
      this.ready = true;
      this.onReady(attempt.written());
    }
  }

  private async passes(probe: Probe): Promise<boolean> {
    switch (probe.kind) {
      case 'port':
        return (await connects('127.0.0.1', probe.port)) || connects('::1', probe.port);
      case 'url':
        return responds(probe.url);
      case 'log':
        return this.logSeen;
      case 'run': {
        const task = { ...this.setup.task, run: probe.script, timeoutMs: undefined, retry: undefined };
        this.probeAttempt = new Attempt(this.executor, { ...this.setup, task, onOutput: () => undefined });
        const { failure } = await this.probeAttempt.result;
        this.probeAttempt = undefined;
        return failure === undefined;
      }
    }
  }

  private scan(bytes: Buffer, wanted: string): void {
    const text = this.recentLog + this.decoder.decode(bytes, { stream: true });
    this.logSeen = stripVTControlCharacters(text).includes(wanted);
    this.recentLog = text.slice(-(wanted.length + LOG_OVERLAP));
  }
}

function target(probe: Probe | undefined): string {
  if (probe?.kind === 'port') return `port ${probe.port}`;
  if (probe?.kind === 'url') return probe.url;
  return probe?.kind === 'log' ? `"${probe.text}" in its output` : 'its ready command to pass';
}

function connects(host: string, port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = net.connect({ host, port, timeout: NETWORK_TIMEOUT_MS });
    const answer = (open: boolean) => (): void => {
      socket.destroy();
      resolve(open);
    };
    socket.once('connect', answer(true)).once('timeout', answer(false)).on('error', answer(false));
  });
}

/** Not `fetch`, which refuses some ports and is slow to load. */
async function responds(address: string): Promise<boolean> {
  const url = new URL(address);
  const { get } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  // A server on this machine rarely has a certificate that anyone trusts, and the answer's body is never used.
  const rejectUnauthorized = !['localhost', '127.0.0.1', '[::1]'].includes(url.hostname);
  return new Promise((resolve) => {
    const options = { agent: false, rejectUnauthorized, signal: AbortSignal.timeout(NETWORK_TIMEOUT_MS) };
    get(url, options, (response) => {
      resolve((response.statusCode ?? 500) < 400);
      response.destroy();
    }).on('error', () => resolve(false));
  });
}
