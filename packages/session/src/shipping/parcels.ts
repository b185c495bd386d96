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

const plainName = (name: string) => {
  if (/^\w[\w.-]*$/.test(name)) return name;
  throw new HubError(ErrorCode.invalidParams, "That is not a parcel's name.");
};

export class Parcels {
  readonly #folder: string;
  /** `usedAt` is absent while it is being packed. */
  readonly #offered = new Map<string, { fill: Fill; usedAt?: number }>();

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** `fill` runs once the receiver has said what it has. */
  offer(fill: Fill): string {
    const parcel = randomUUID();
    this.#offered.set(parcel, { fill, usedAt: Date.now() });
    setTimeout(() => this.drop(parcel).catch(() => {}), ABANDONED_MS).unref();
    return parcel;
  }

  isInUse(parcel: string): boolean {
    const offered = this.#offered.get(parcel);
    return offered !== undefined && Date.now() - (offered.usedAt ?? Date.now()) < IDLE_MS;
  }

  async folderOf(parcel: string): Promise<string> {
    const folder = join(this.#folder, plainName(parcel));
    await mkdir(folder, { recursive: true, mode: 0o700 });
    return folder;
  }

  async pack(parcel: string, known: string[][]): Promise<Record<string, number>> {
    const offered = this.#find(parcel);
    const folder = await this.folderOf(parcel);
    offered.usedAt = undefined;
    await offered.fill(folder, known).finally(() => this.#find(parcel));
    const packs = (await readdir(folder)).filter((name) => name.endsWith('.pack'));
    return Object.fromEntries(
      await Promise.all(packs.map(async (name) => [name, (await stat(join(folder, name))).size])),
    );
  }

  async read(parcel: string, name: string, position: number, bytes: number): Promise<string> {
    this.#find(parcel);
    const file = await open(join(this.#folder, parcel, plainName(name)));
    const { buffer, bytesRead } = await file
      .read({ buffer: Buffer.alloc(bytes), position })
      .finally(() => file.close());
    return buffer.toString('base64', 0, bytesRead);
  }

  async write(parcel: string, name: string, position: number, data: string): Promise<void> {
    const path = join(await this.folderOf(parcel), plainName(name));
    const file = await open(path, constants.O_WRONLY | constants.O_CREAT, 0o600);
    await file.writev([Buffer.from(data, 'base64')], position).finally(() => file.close());
  }

  async drop(parcel: string): Promise<void> {
    this.#offered.delete(parcel);
    await rm(join(this.#folder, plainName(parcel)), { recursive: true, force: true });
  }

  /** For a host that is starting. */
  dropAll(): Promise<void> {
    return rm(this.#folder, { recursive: true, force: true });
  }

  #find(parcel: string) {
    const offered = this.#offered.get(parcel);
    if (offered) return Object.assign(offered, { usedAt: Date.now() as number | undefined });
    throw new HubError(ErrorCode.unavailable, 'The machine that was sending the files has started again. Try again.');
  }
}
