/** Works out a value for a node of an acyclic graph from those of the nodes below it, once each and without recursion. */
export function fold<T>(
  start: string,
  known: Map<string, T>,
  below: (node: string) => readonly string[],
  compute: (node: string, valueOf: (node: string) => T) => T,
): T {
  const valueOf = (node: string): T => known.get(node) as T;
  const stack = [start];
  for (let node = stack.at(-1); node !== undefined; node = stack.at(-1)) {
    const missing = known.has(node) ? [] : below(node).filter((next) => !known.has(next));
    for (const next of missing) stack.push(next);
    if (missing.length > 0) continue;
    if (!known.has(node)) known.set(node, compute(node, valueOf));
    stack.pop();
  }
  return valueOf(start);
}
