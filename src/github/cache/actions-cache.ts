import { randomBytes } from 'node:crypto';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { uptimeMs } from '../../system/clock';
import { entryInDist } from '../../system/dist';
import type { Variables } from '../../system/variables';
import { messageOf } from '../../system/errors';
import { identify, refTags } from './identity';
import type { Remote } from './model';
import { atMost, uploadPace } from './pace';
import { outage, type Direction, type Trouble } from './protocol';
import { TransferProcess } from './transfer-process';

export interface RemoteOptions {
  readonly env: Variables;
  readonly title: string;
  /** The JSON of the job's matrix context. */
  readonly matrix: string;
  readonly readOnly: boolean;
  /** The transfer process's bundle. By default, the one beside the Action's. */
  readonly entry?: string;
  warn(message: string): void;
}

const TRANSFERS_AT_ONCE = 8;

/** Starts nothing until the first call. Gives undefined where the job has no cache that it may use. */
export function openRemote(options: RemoteOptions): Remote | undefined {
  const { env, entry = entryInDist('transfers') } = options;
  const allowed = allowedDirections(env, options.readOnly);
  if (allowed.size === 0) return undefined;

  const inTurn = { download: atMost(TRANSFERS_AT_ONCE), upload: atMost(TRANSFERS_AT_ONCE) };
  const bookUpload = uploadPace();
  const closing = new AbortController();
  let transfers: TransferProcess | undefined;
  let warned = false;

  function close(): void {
    allowed.clear();
    closing.abort();
    transfers?.stop();
    transfers = undefined;
  }

  function suffer(trouble: Trouble): void {
    if (closing.signal.aborted) return;
    if (!warned) options.warn(describe(trouble));
    warned = true;
    for (const direction of trouble.stops) allowed.delete(direction);
    if (allowed.size === 0) close();
  }

  async function transfer(direction: Direction, key: string, file: string): Promise<string | undefined> {
    try {
      const waitMs = direction === 'upload' && allowed.has(direction) ? bookUpload(uptimeMs()) : 0;
      if (waitMs > 0) await sleep(waitMs, undefined, { signal: closing.signal });
      if (!allowed.has(direction)) return undefined;
      transfers ??= new TransferProcess(entry, env);
      const answer = await transfers.call({ direction, key: key.toLowerCase(), file: path.resolve(file) });
      if (answer.trouble) suffer(answer.trouble);
      return answer.key;
    } catch (error) {
      suffer(outage(messageOf(error)));
      return undefined;
    }
  }

  return {
    get readable() {
      return allowed.has('download');
    },
    get writable() {
      return allowed.has('upload');
    },
    refs: refTags(env),
    ...identify(env, options.title, options.matrix),
    run: randomBytes(8).toString('hex'),
    download: (prefix, file) => inTurn.download(() => transfer('download', prefix, file)),
    upload: async (key, file) => (await inTurn.upload(() => transfer('upload', key, file))) !== undefined,
    close,
  };
}

function allowedDirections(env: Variables, readOnly: boolean): Set<Direction> {
  const allowed = new Set<Direction>();
  const mode = env.ACTIONS_CACHE_MODE?.trim().toLowerCase();
  const hasService = env.ACTIONS_CACHE_URL || (env.ACTIONS_CACHE_SERVICE_V2 && env.ACTIONS_RESULTS_URL);
  if (!hasService || mode === 'none') return allowed;
  if (mode !== 'write-only') allowed.add('download');
  if (mode !== 'read' && !readOnly) allowed.add('upload');
  return allowed;
}

function describe({ cause, stops }: Trouble): string {
  const effect = [
    'It counts as a miss',
    `This run makes no more ${stops.join()}s`,
    'This run goes on without it',
  ];
  return `Trouble with the Actions cache: ${cause.replace(/\.$/, '')}. ${effect[stops.length] ?? ''}.`;
}
