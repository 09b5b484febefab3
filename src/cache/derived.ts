import { memoize } from '../system/lists';

/** Values that rest on a view of the files, and are worked out again once its version has changed. */
export class Derived<T> {
  private readonly values = new Map<string, T>();
  private version = 0;

  constructor(private readonly source: { readonly version: number }) {}

  of(id: string, compute: () => T): T {
    if (this.version !== this.source.version) this.values.clear();
    this.version = this.source.version;
    return memoize(this.values, id, compute);
  }
}
