import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

const ENDING = '.json';

/** A folder with a JSON file for each session, for what a host has to remember through a crash. */
export class SessionNotes<Note> {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  async ids(): Promise<string[]> {
    const names = (await readdir(this.#folder).catch(() => [])).filter((name) => name.endsWith(ENDING));
    return names.map((name) => decodeURIComponent(name.slice(0, -ENDING.length)));
  }

  async all(): Promise<Note[]> {
    const notes: Note[] = [];
    for (const id of await this.ids()) {
      const note = await this.read(id);
      if (note) notes.push(note);
    }
    return notes;
  }

  read(sessionId: string): Promise<Note | undefined> {
    return readFile(this.#path(sessionId), 'utf8').then(JSON.parse, () => undefined);
  }

  async write(sessionId: string, note: Note): Promise<void> {
    const path = this.#path(sessionId);
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
    await writeFile(`${path}.draft`, JSON.stringify(note), { mode: 0o600, flush: true });
    await rename(`${path}.draft`, path);
  }

  remove(sessionId: string): Promise<void> {
    return rm(this.#path(sessionId), { force: true });
  }

  #path(sessionId: string): string {
    return join(this.#folder, encodeURIComponent(sessionId) + ENDING);
  }
}
