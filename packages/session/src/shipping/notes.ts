// What a host remembers of an attempt to move a session, until its gateway has said that the attempt is over.
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { SessionSpec } from '../spec.ts';

export type Note = { attempt: number; spec: SessionSpec } & (
  | {
      side: 'source';
      /** The snapshot that was sent, and how far the session had come then. */
      files?: string;
      progress: string;
    }
  | {
      side: 'target';
      /** Its branch is new, and at this commit. */
      start?: string;
      fresh: boolean;
    }
);

export class Notes {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  async all(): Promise<Note[]> {
    const names = (await readdir(this.#folder).catch(() => [])).filter((name) => name.endsWith('.json'));
    return (await Promise.all(names.map((name) => this.read(name.slice(0, -5))))).flatMap((note) => note ?? []);
  }

  read(sessionId: string): Promise<Note | undefined> {
    return readFile(this.#path(sessionId), 'utf8').then(JSON.parse, () => undefined);
  }

  async write(note: Note): Promise<void> {
    const path = this.#path(note.spec.id);
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
    const spec = { ...note.spec, mcpServers: [] };
    await writeFile(`${path}.draft`, JSON.stringify({ ...note, spec }), { mode: 0o600, flush: true });
    await rename(`${path}.draft`, path);
  }

  remove(sessionId: string): Promise<void> {
    return rm(this.#path(sessionId), { force: true });
  }

  #path(sessionId: string): string {
    return join(this.#folder, `${encodeURIComponent(sessionId)}.json`);
  }
}
