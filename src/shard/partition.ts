// Quick ways to deal bundles out to legs, and to improve a deal. They go by sums of work alone.
import { append } from '../system/lists';
import { maxBy } from '../system/lists';
import { type BundlePiece, Load, type Piece, type Pieces } from './loads';

/** Per deal or improvement. Graphs of some thousand tasks stay below it. */
const MAX_STEPS = 3_000_000;
const HALVINGS = 8;
/** Timings are not exact enough for a smaller gain to be worth the search. */
export const MIN_GAIN = 0.01;

function emptyLegs(pieces: Pieces, count: number): Load[] {
  return Array.from({ length: count }, () => new Load(pieces));
}

export function roundRobin(pieces: Pieces, count: number): Load[] {
  const legs = emptyLegs(pieces, count);
  pieces.bundles.forEach((bundle, index) => legs[index % count]?.add(bundle));
  return legs;
}

/** The longest first, each to the leg that then ends soonest. Best where little is shared. */
export function longestFirst(pieces: Pieces, count: number): Load[] {
  const legs = emptyLegs(pieces, count);
  const lastStep = pieces.steps + MAX_STEPS;
  for (const bundle of pieces.bundles.toSorted((a, b) => b.pathMs - a.pathMs)) {
    let [best, bestMs] = [maxBy(legs, ({ workMs }) => -workMs), Infinity];
    for (const leg of pieces.steps < lastStep ? legs : []) {
      const ms = leg.workMs + leg.extraMs(bundle, bestMs - leg.workMs);
      if (ms < bestMs) [best, bestMs] = [leg, ms];
    }
    best?.add(bundle);
  }
  return legs;
}

/** Lines up the bundles so that neighbours need the same, and cuts the line. Best where much is shared. */
export function byKinship(pieces: Pieces, count: number): Load[] {
  const line = lineUp(pieces);
  const cut = (limitMs: number): Load[] | undefined => {
    let leg = new Load(pieces);
    const legs = [leg];
    for (const bundle of line) {
      const extraMs = leg.extraMs(bundle, Math.max(0, limitMs - leg.workMs));
      if (leg.bundles.size > 0 && extraMs > 0 && leg.workMs + extraMs > limitMs) {
        if (legs.push((leg = new Load(pieces))) > count) return undefined;
      }
      leg.add(bundle);
    }
    return legs;
  };

  let best = cut(Infinity) ?? [];
  let [low, high] = [0, best[0]?.workMs ?? 0];
  for (let round = 0; round < HALVINGS; round++) {
    const middle = (low + high) / 2;
    const legs = cut(middle);
    if (legs) [best, high] = [legs, middle];
    else low = middle;
  }
  return [...best, ...emptyLegs(pieces, count - best.length)];
}

/** Hangs each piece below the need that ends last, and walks the tree. */
function lineUp({ bundles }: Pieces): BundlePiece[] {
  const below = new Map<Piece | undefined, Piece[]>();
  const reached = new Set<Piece>(bundles);
  for (const piece of reached) {
    const need = maxBy(piece.needs, ({ pathMs }) => pathMs);
    append(below, need, piece);
    if (need) reached.add(need);
  }
  const places = new Map<Piece, number>();
  const stack = [...(below.get(undefined) ?? [])];
  for (let piece = stack.pop(); piece; piece = stack.pop()) {
    places.set(piece, places.size);
    for (const next of below.get(piece) ?? []) stack.push(next);
  }
  return bundles.toSorted((a, b) => (places.get(a) ?? 0) - (places.get(b) ?? 0));
}

export function slowestMs(legs: readonly Load[]): number {
  return Math.max(...legs.map(({ totalMs }) => totalMs));
}

/** Moves one bundle at a time to the leg where it does least harm, while that shortens the slowest leg. */
export function improve(pieces: Pieces, legs: readonly Load[]): void {
  const lastStep = pieces.steps + MAX_STEPS;
  for (let beforeMs = Infinity; slowestMs(legs) < beforeMs * (1 - MIN_GAIN);) {
    beforeMs = slowestMs(legs);
    for (const home of legs.toSorted((a, b) => b.totalMs - a.totalMs)) {
      for (const bundle of [...home.bundles]) {
        if (pieces.steps > lastStep) return;
        if (home.bundles.size > 1) move(bundle, home, legs);
      }
    }
  }
}

function move(bundle: BundlePiece, home: Load, legs: readonly Load[]): void {
  const harmAtHome = harm(home.totalMs);
  home.remove(bundle);
  // A move has to gain more than rounding could.
  let [best, least] = [home, (harmAtHome - harm(home.totalMs)) * 0.999];
  for (const leg of least > 0 ? legs : []) {
    if (leg === home) continue;
    const before = harm(leg.totalMs);
    const limitMs = timeWithHarm(before + least) - leg.totalMs;
    const extraMs = leg.extraMs(bundle, limitMs);
    if (extraMs < limitMs) [best, least] = [leg, harm(leg.totalMs + extraMs) - before];
  }
  best.add(bundle);
}

/** The eighth power. In a sum of these the slowest leg counts most, but work saved in the others counts too. */
function harm(ms: number): number {
  const fourth = ms * ms * (ms * ms);
  return fourth * fourth;
}

function timeWithHarm(amount: number): number {
  return Math.sqrt(Math.sqrt(Math.sqrt(amount)));
}
