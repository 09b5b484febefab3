// Moves files to and from the Actions cache, through a private scratch folder.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import type { Remote } from '../../github/cache/model';
import { readText, removeFile } from '../../system/files';
import type { Span } from '../files/span';
import { FORMAT, unlessUnreadable } from './format';

export const PREFIX = `dagrun-${FORMAT}`;

export type RemoteCache = Pick<
  Remote,
  'readable' | 'writable' | 'refs' | 'job' | 'run' | 'download' | 'upload'
>;

export class Transfers {
  private readonly folder: string;
  private closed = false;

  constructor(
    readonly remote: RemoteCache,
    private readonly parent: string,
    readonly signal?: AbortSignal,
  ) {
    this.folder = `${parent}/dagrun-downloads-${randomUUID()}`;
  }

  /** The newest entry whose key starts with the prefix. */
  async download(prefix: string): Promise<{ key: string; file: string } | undefined> {
    const file = this.closed ? undefined : unlessUnreadable(() => this.newFile());
    if (file === undefined) return undefined;
    const key = await this.remote.download(prefix, file);
    // A download that ends late makes the folder again.
    if (this.closed) this.close();
    return key === undefined ? undefined : { key, file };
  }

  async downloadText(prefix: string): Promise<{ key: string; text?: string } | undefined> {
    const found = await this.download(prefix);
    return found && { key: found.key, text: unlessUnreadable(() => readText(found.file)) };
  }

  /** Whether the key is taken afterwards. */
  async upload(key: string, content: string | ((descriptor: number) => Promise<void>)): Promise<boolean> {
    this.signal?.throwIfAborted();
    const file = this.newFile();
    const descriptor = fs.openSync(file, 'wx');
    try {
      if (typeof content === 'string') fs.writeFileSync(descriptor, content);
      else await content(descriptor);
    } finally {
      fs.closeSync(descriptor);
    }
    return this.remote.upload(key, file).finally(() => removeFile(file));
  }

  spanOf(data: Buffer): Span {
    const file = this.newFile();
    fs.writeFileSync(file, data);
    return { file, offset: 0, size: data.length };
  }

  close(): void {
    this.closed = true;
    unlessUnreadable(() => fs.rmSync(this.folder, { recursive: true, force: true }));
  }

  private newFile(): string {
    fs.mkdirSync(this.parent, { recursive: true });
    fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    return `${this.folder}/${randomUUID()}.tmp`;
  }
}
