// Files on their way to or from another machine. A parcel is a folder, which its gateway reads and writes in pieces.
import { randomUUID } from 'node:crypto';
import { constants } from 'node:fs';
import { mkdir, open, readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { ErrorCode, HubError } from '@acphub/protocol';

/** A gateway that has not touched its parcel for this long has probably died. */
const IDLE_MS = 60_000;
const ABANDONED_MS = 6 * 3_600_000;

type Fill = (folder: string, known: string[][]) => Promise<void>;

function plainName(name: string): string {
  if (/^\w[\w.-]*$/.test(name)) return name;
  throw new HubError(ErrorCode.invalidParams, "That is not a parcel's name.");
}

export class Parcels {
  readonly #folder: string;
  /** Only in memory, so that a parcel which has lost pieces to a restart is never taken for whole. */
  readonly #open = new Map<string, { fill?: Fill; usedAt: number; expiry: NodeJS.Timeout }>();

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** `fill` runs once the receiver has said what it has. */
  async offer(fill: Fill): Promise<string> {
    const parcel = randomUUID();
    await this.open(parcel, fill);
    return parcel;
  }

  async open(parcel: string, fill?: Fill): Promise<void> {
    await mkdir(join(this.#folder, plainName(parcel)), { recursive: true, mode: 0o700 });
    const expiry = setTimeout(() => this.drop(parcel).catch(() => {}), ABANDONED_MS).unref();
    this.#open.set(parcel, { fill, usedAt: Date.now(), expiry });
  }

  isInUse(parcel: string): boolean {
    return Date.now() - (this.#open.get(parcel)?.usedAt ?? 0) < IDLE_MS;
  }

  folderOf(parcel: string): string {
    const entry = this.#open.get(parcel);
    if (!entry)
      throw new HubError(ErrorCode.unavailable, 'A machine has restarted while files were on their way. Try again.');
    entry.usedAt = Date.now();
    return join(this.#folder, parcel);
  }

  async pack(parcel: string, known: string[][]): Promise<Record<string, number>> {
    const folder = this.folderOf(parcel);
    await this.#open.get(parcel)?.fill?.(folder, known);
    const packs = (await readdir(this.folderOf(parcel))).filter((name) => name.endsWith('.pack'));
    return Object.fromEntries(
      await Promise.all(packs.map(async (name) => [name, (await stat(join(folder, name))).size])),
    );
  }

  async read(parcel: string, name: string, position: number, bytes: number): Promise<string> {
    const file = await open(join(this.folderOf(parcel), plainName(name)));
    const { buffer, bytesRead } = await file
      .read({ buffer: Buffer.alloc(bytes), position })
      .finally(() => file.close());
    return buffer.toString('base64', 0, bytesRead);
  }

  /** A piece that is cut short fails the checksum of its pack. */
  async write(parcel: string, name: string, position: number, data: string): Promise<void> {
    const file = await open(
      join(this.folderOf(parcel), plainName(name)),
      constants.O_WRONLY | constants.O_CREAT,
      0o600,
    );
    await file.writev([Buffer.from(data, 'base64')], position).finally(() => file.close());
  }

  async drop(parcel: string): Promise<void> {
    clearTimeout(this.#open.get(parcel)?.expiry);
    this.#open.delete(parcel);
    await rm(join(this.#folder, plainName(parcel)), { recursive: true, force: true, maxRetries: 3 });
  }

  /** For a host that is starting. A git that the last one left may still be writing there. */
  dropAll(): Promise<void> {
    return rm(this.#folder, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
  }
}
