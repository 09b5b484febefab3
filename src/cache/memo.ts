/** Keeps each value for as long as it is asked for with the very same ingredients. */
export class Memo<T> {
  private readonly known = new Map<string, { ingredients: readonly unknown[]; value: T }>();

  of(id: string, ingredients: readonly unknown[], compute: () => T): T {
    const last = this.known.get(id);
    if (
      last?.ingredients.length === ingredients.length &&
      last.ingredients.every((ingredient, at) => ingredient === ingredients[at])
    ) {
      return last.value;
    }
    const value = compute();
    this.known.set(id, { ingredients, value });
    return value;
  }
}
