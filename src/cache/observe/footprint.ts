// What a trace says of each real path: what the task learnt of it as it was before, and whether it changed it.
import { memoize } from '../../system/lists';
import { isWithinAny, parentOf, within } from '../../system/paths';
import { isSince } from '../files/timeline';
import type { FileView } from '../files/view';
import type { Snapshot } from './snapshot';
import type { Access } from './tracer';

export interface Look {
  readonly found: boolean;
  /** It read the file or asked for its details, and not only whether it is there. */
  contents?: boolean;
  /** It looked for the path, and did not just come upon it while writing. */
  asked?: boolean;
  opened?: boolean;
  listed?: boolean;
  ran?: boolean;
}

export interface Change {
  /** Undefined if the trace does not tell. */
  readonly existed?: boolean;
  readonly wasFolder?: boolean;
  /** It changed the file in place, so what was in it may still be. */
  inPlace?: boolean;
  /** Only its mode, owner or times were set. */
  onlyMetadata?: boolean;
}

const KERNEL_PATHS = /^\/(?:proc|sys|dev)(?:\/|$)/;
const MOST_LINKS = 40;

export class Footprint {
  readonly looks = new Map<string, Look>();
  readonly changes = new Map<string, Change>();
  /** The folders that it made, or would have made had they not been there. */
  readonly wantedFolders = new Set<string>();
  /** Folders that it filled under another name and then moved here. */
  readonly movedFolders = new Set<string>();
  /** The paths that someone else must have changed while it ran. */
  private readonly conflicts = new Set<string>();
  private readonly newLinks = new Set<string>();
  private readonly ownLinks = new Map<string, string>();
  private readonly ownFolders = new Set<string>();
  /** By the path as it was given, the real one. */
  private readonly folders = new Map<string, string>();

  constructor(
    private readonly view: FileView,
    private readonly snapshot: Snapshot,
    private readonly startMs: number,
  ) {}

  /** The paths whose state during the task is not known. */
  get unclear(): string[] {
    return [...this.conflicts, ...[...this.newLinks].filter((file) => !this.isOwn(file))];
  }

  /** Whether the task has changed the path, or a folder that holds it. */
  isOwn(file: string): boolean {
    return this.changes.has(file) || (this.movedFolders.size > 0 && isWithinAny(this.movedFolders, file));
  }

  /** Whether the path was there when the task started, as far as can be told afterwards. */
  existedBefore(file: string): boolean {
    const known =
      this.changes.get(file)?.existed ?? this.looks.get(file)?.found ?? this.snapshot.existed(file);
    const info = this.view.info(file);
    return known ?? (info !== undefined && !isSince(info.birthtimeMs, this.startMs));
  }

  readonly take = (access: Access): void => {
    if (KERNEL_PATHS.test(access.path)) return;
    const file = this.resolve(access.path, 'follow' in access && access.follow);
    if (KERNEL_PATHS.test(file)) return;
    switch (access.op) {
      case 'look':
        return this.look(access, file);
      case 'write':
        return this.write(access.how, file);
      case 'mkdir':
        if (access.existed && !this.isOwn(file) && this.view.info(file)?.type !== 'folder')
          return this.note(file, true);
        this.wantedFolders.add(file);
        if (access.existed) return;
        this.ownFolders.add(file);
        return this.change(file, { existed: false });
      case 'remove':
        return this.remove(file, access.folder);
      case 'symlink':
        this.write('create', file);
        return this.setLink(file, access.target);
      case 'rename':
        return this.rename(this.resolve(access.from, false), file);
    }
  };

  private look({ path, how, found }: Extract<Access, { op: 'look' }>, file: string): void {
    // `name/` is not found if `name` is a file.
    if (!found && /\/\.?$/.test(path) && this.view.info(file)?.type === 'file') return this.note(file, true);
    this.note(file, found, how !== 'probe');
    // It lists only its own files because the folder was not there. Next time there may be one, with others in it.
    if (how === 'list' && this.ownFolders.has(file))
      memoize(this.looks, file, (): Look => ({ found: false }));
    const look = this.isOwn(file) && how !== 'list' ? undefined : this.looks.get(file);
    if (look) look.asked = true;
    if (!look?.found || how === 'stat' || how === 'probe') return;
    look.opened = true;
    if (how === 'run') look.ran = true;
    if (how === 'list' && !this.ownFolders.has(file)) look.listed = true;
  }

  private write(how: Extract<Access, { op: 'write' }>['how'], file: string): void {
    const earlier = this.changes.get(file);
    if (earlier && how !== 'metadata') earlier.onlyMetadata = false;
    if (this.isOwn(file)) return;
    if (how === 'metadata') {
      if (this.view.info(file)?.type === 'folder') return this.note(file, true);
      this.note(file, true, true);
      return this.change(file, { existed: true, inPlace: true, onlyMetadata: true });
    }
    const existed =
      how === 'replace' ? this.looks.get(file)?.found : how === 'edit' && this.existedBefore(file);
    if (how !== 'replace') this.note(file, existed === true, true);
    this.change(file, { existed, inPlace: how === 'edit' && existed });
  }

  private remove(file: string, wasFolder: boolean): void {
    this.note(file, true);
    this.change(file, { existed: true, wasFolder });
    this.ownFolders.delete(file);
    if (this.ownLinks.has(file) || this.snapshot.linkAt(file) !== undefined) this.setLink(file, undefined);
  }

  private rename(from: string, to: string): void {
    const isFolder = this.ownFolders.has(from) || this.movedFolders.has(from);
    if (!this.isOwn(from) && this.view.info(to)?.type === 'folder') this.conflicts.add(from);
    const target = this.linkAt(from);
    this.look({ op: 'look', how: 'read', path: from, follow: false, found: true }, from);
    this.remove(from, isFolder);
    this.write('replace', to);
    if (target !== undefined || this.ownLinks.has(to)) this.setLink(to, target);
    if (!isFolder) return;
    this.movedFolders.delete(from);
    this.movedFolders.add(to);
    for (const [link, itsTarget] of this.ownLinks) {
      if (!within(from, link)) continue;
      this.setLink(link, undefined);
      this.setLink(to + link.slice(from.length), itsTarget);
    }
  }

  private change(file: string, change: Change): void {
    if (this.isOwn(file)) return;
    this.changes.set(file, change);
    this.note(parentOf(file), true);
  }

  private note(file: string, found: boolean, contents = false): void {
    if (this.isOwn(file)) return;
    const look = memoize(this.looks, file, (): Look => ({ found }));
    if (look.found !== found) this.conflicts.add(file);
    if (contents && found) look.contents = true;
  }

  private setLink(file: string, target: string | undefined): void {
    if (target === undefined) this.ownLinks.delete(file);
    else this.ownLinks.set(file, target);
    this.folders.clear();
  }

  /** Where the link led at this point of the trace. The disk only shows how things are afterwards. */
  private linkAt(file: string): string | undefined {
    if (this.ownLinks.has(file) || this.isOwn(file)) return this.ownLinks.get(file);
    const info = this.view.info(file);
    if (info && !isSince(info.ctimeMs, this.startMs)) return this.view.target(file);
    const earlier = this.snapshot.linkAt(file);
    if (info?.type === 'link' && earlier !== this.view.target(file)) this.newLinks.add(file);
    return earlier;
  }

  /** The real path, which is empty for `/`. Notes each link on the way. */
  private resolve(path: string, follow: boolean, links = 0): string {
    const cut = path.lastIndexOf('/');
    const [given, name] = [path.slice(0, cut), path.slice(cut + 1)];
    const folder = cut <= 0 ? '' : memoize(this.folders, given, () => this.resolve(given, true, links));
    if (name === '' || name === '.') return folder;
    if (name === '..') {
      if (folder === '') return folder;
      if (!this.isOwn(folder) && this.view.info(folder)?.type !== 'folder') return `${folder}/_`;
      this.note(folder, true);
      return folder.slice(0, folder.lastIndexOf('/'));
    }
    const file = `${folder}/${name}`;
    const target = follow && links < MOST_LINKS && !KERNEL_PATHS.test(file) ? this.linkAt(file) : undefined;
    if (target === undefined) return file;
    this.note(file, true);
    return this.resolve(target.startsWith('/') ? target : `${folder}/${target}`, true, links + 1);
  }
}
