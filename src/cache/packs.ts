// Puts many pieces into few entries of the Actions cache, which limits uploads to 200 a minute.
import { copySpan, removeFile, withFile, type Span } from './disk';
import { digestOf } from './part';
import { PREFIX, type Piece, type SharedIndex } from './shared-index';

const MIB = 2 ** 20;
const PACK_BYTES = 32 * MIB;
/** Packs grow beyond their usual size to stay near this number. */
const MOST_PACKS = 12;
/** Each run with a change adds packs. Once a run needs this many that give it little, it joins them. */
const MOST_SMALL_PACKS = 6;
const SMALL_BYTES = 4 * MIB;

type Named = readonly [name: string, span: Span];

/** By name, the pieces that need no upload. Those in packs that should be joined are left out. */
export function knownPieces(shared: SharedIndex, needed: readonly string[]): Map<string, Piece> {
  const pieces = new Map<string, Piece>();
  for (const { bundle, stowed } of shared.results.values()) {
    for (const piece of [bundle, stowed]) {
      if (piece && !shared.lost.has(piece.pack) && !pieces.has(piece.name)) pieces.set(piece.name, piece);
    }
  }
  const bytes = new Map<string, number>();
  for (const { pack, size } of needed.flatMap((name) => pieces.get(name) ?? [])) {
    bytes.set(pack, (bytes.get(pack) ?? 0) + size);
  }
  const small = new Set([...bytes].filter(([, size]) => size < SMALL_BYTES).map(([pack]) => pack));
  return small.size > MOST_SMALL_PACKS
    ? new Map([...pieces].filter(([, { pack }]) => !small.has(pack)))
    : pieces;
}

/** A large piece gets a pack to itself, so that it is not fetched for the sake of a small one. */
function intoPacks(spans: readonly Named[]): Named[][] {
  const total = spans.reduce((sum, [, { size }]) => sum + size, 0);
  const limit = Math.max(PACK_BYTES, total / MOST_PACKS);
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

async function uploadPack(shared: SharedIndex, spans: readonly Named[]): Promise<Piece[]> {
  // An upload that is cut off locks its key for a day, so the contents alone would not do as one.
  const pack = `${PREFIX}-pack-${digestOf(spans.map(([name]) => name).join())}-${shared.remote.run}`;
  const file = shared.newFile();
  withFile(file, 'wx', (descriptor) => spans.forEach(([, span]) => copySpan(span, descriptor)));
  const uploaded = await shared.remote.upload(pack, file);
  removeFile(file);
  const pieces: Piece[] = [];
  let offset = 0;
  for (const [name, { size }] of spans) {
    pieces.push({ name, pack, offset, size });
    offset += size;
  }
  return uploaded ? pieces : [];
}

/** Gives the pieces that arrived. */
export async function uploadPieces(shared: SharedIndex, spans: ReadonlyMap<string, Span>): Promise<Piece[]> {
  return (await Promise.all(intoPacks([...spans]).map((pack) => uploadPack(shared, pack)))).flat();
}
