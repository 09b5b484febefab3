const MODULUS = 2 ** 31 - 1;

/** Numbers between 0 and 1 that are the same for one seed everywhere (Lehmer's generator). */
export function seededRandom(seed: number): () => number {
  let state = seed;
  return () => (state = (state * 48271) % MODULUS) / MODULUS;
}
