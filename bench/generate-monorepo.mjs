// Seeded monorepo graphs with measured times, in several shapes.

export function randomFrom(seed, skew = 1) {
  let state = seed * 7919 + 13;
  const next = () => (state = (state * 48271) % 0x7fffffff) / 0x7fffffff;
  const normal = () => Math.sqrt(-2 * Math.log(next())) * Math.cos(2 * Math.PI * next());
  return {
    next,
    /** From `low` up to, but without, `high`. */
    between: (low, high) => low + Math.floor(next() * (high - low)),
    /** Log-normal, and at most 15 times the median. */
    around: (median, spread) => Math.round(median * Math.min(15, Math.exp(skew * spread * normal()))),
  };
}

const some = (count, make) => Array.from({ length: count }, make);

/** Each gives the dependencies of package `i` of `n`, all of which come before it. */
export const SHAPES = {
  /** Six layers; a package depends on up to three of the layer below. */
  layers(i, n, { between }) {
    const width = Math.ceil(n / 6);
    const layer = Math.floor(i / width);
    return layer === 0 ? [] : some(between(1, 4), () => between((layer - 1) * width, layer * width));
  },
  /** Ten shared packages, and teams of twenty that depend on those and on their own. */
  teams(i, n, { between }) {
    if (i < 10) return i === 0 ? [] : [between(0, i)];
    const first = i - ((i - 10) % 20);
    return [between(0, 10), ...some(i > first ? between(1, 4) : 0, () => between(first, i))];
  },
  /** A few early packages that most others depend on. */
  hubs: (i, n, { between, next }) => some(i === 0 ? 0 : between(1, 5), () => Math.floor(i * next() ** 3)),
  /** Libraries, and a tenth that are applications and depend on many of them. */
  apps(i, n, { between }) {
    const libraries = Math.floor(n * 0.9);
    if (i >= libraries) return some(between(8, 25), () => between(0, libraries));
    return some(i === 0 ? 0 : between(0, 3), () => between(0, i));
  },
  /** One core and its plugins. */
  plugins: (i) => (i === 0 ? [] : [0]),
};

/**
 * An install, and a build, a test and a lint for each package, listed as package tasks are.
 * @param times.skew 1 for times with a long tail, 0 for equal ones
 * @returns each task's `id`, `needs` and `ms`
 */
export function generateMonorepo(shape, size, { seed, skew }) {
  const random = randomFrom(seed, skew);
  const count = Math.round(size / 3);
  const packages = some(count, (_, i) => ({
    name: `@acme/package-${i}`,
    dependencies: [...new Set(SHAPES[shape](i, count, random))],
    bulk: random.around(1000, 0.6) / 1000,
  }));
  const family = (task, ms, spread, needsOf) =>
    packages.map((pkg) => ({
      id: `${pkg.name}#${task}`,
      needs: needsOf(pkg),
      ms: random.around(ms * pkg.bulk, spread),
    }));
  return [
    { id: 'install', needs: [], ms: 30_000 },
    ...family('build', 5000, 0.4, ({ dependencies }) => [
      'install',
      ...dependencies.map((i) => `${packages[i].name}#build`),
    ]),
    ...family('test', 12_000, 0.6, ({ name }) => [`${name}#build`]),
    ...family('lint', 3000, 0.3, () => ['install']),
  ];
}
