// Puts many bundles into few entries of the Actions cache, which limits uploads to 200 a minute.
import { groupBy, sum } from '../../system/lists';
import { copySpan, type Span } from '../files/span';
import { digestOf } from '../key/node';
import { spanIn, type Packs } from './entries';
import type { Location } from './format';
import { PREFIX, type Transfers } from './transfers';

const MIB = 2 ** 20;
const PACK_BYTES = 32 * MIB;
/** Packs grow beyond their usual size to stay near this number. */
const MOST_PACKS = 12;
/** Each run with a change adds packs. Once a run needs this many that give it little, it joins them. */
const MOST_SMALL_PACKS = 6;
const SMALL_BYTES = 4 * MIB;

type Named = readonly [name: string, span: Span];

/** A large bundle gets a pack to itself, so that it is not fetched for the sake of a small one. */
function intoPacks(spans: readonly Named[]): Named[][] {
  const limit = Math.max(PACK_BYTES, sum(spans, ([, { size }]) => size) / MOST_PACKS);
  const packs: Named[][] = [];
  let room = 0;
  for (const named of spans.toSorted((a, b) => a[1].size - b[1].size)) {
    const { size } = named[1];
    if (size > room) {
      packs.push([]);
      room = limit;
    }
    packs.at(-1)?.push(named);
    room -= size;
  }
  return packs;
}

export class RemotePacks implements Packs {
  /** The keys of packs that were evicted or damaged. */
  readonly lost = new Set<string>();
  private readonly downloads = new Map<string, ReturnType<Transfers['download']>>();

  constructor(private readonly transfers: Transfers) {}

  async locate(location: Location): Promise<Span | undefined> {
    const download = this.downloads.get(location.pack) ?? this.transfers.download(location.pack);
    this.downloads.set(location.pack, download);
    const span = spanIn((await download)?.file, location);
    if (!span) this.discard(location);
    return span;
  }

  discard({ pack }: Location): void {
    this.lost.add(pack);
  }

  /** Those of the locations that should move to a new pack. Nothing is downloaded only to be moved. */
  scattered(locations: readonly Location[]): Location[] {
    const small = [...groupBy(locations, ({ pack }) => pack)].filter(
      ([pack, used]) => this.downloads.has(pack) && sum(used, ({ size }) => size) < SMALL_BYTES,
    );
    return small.length > MOST_SMALL_PACKS ? small.flatMap(([, used]) => used) : [];
  }

  /** Gives the locations of those that arrived. */
  async upload(spans: ReadonlyMap<string, Span>): Promise<Location[]> {
    return (await Promise.all(intoPacks([...spans]).map((pack) => this.uploadPack(pack)))).flat();
  }

  private async uploadPack(spans: readonly Named[]): Promise<Location[]> {
    const { remote, signal } = this.transfers;
    // An upload that is cut off locks its key for a day, so the contents alone would not do as one.
    const pack = `${PREFIX}-pack-${digestOf(spans.map(([name]) => name).join())}-${remote.run}`;
    const locations: Location[] = [];
    const uploaded = await this.transfers.upload(pack, async (descriptor) => {
      let offset = 0;
      for (const [name, span] of spans) {
        await copySpan(span, descriptor, signal);
        locations.push({ name, pack, offset, size: span.size });
        offset += span.size;
      }
    });
    return uploaded ? locations : [];
  }
}
