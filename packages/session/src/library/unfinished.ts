import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

/** An empty file for each session that some work is under way on, so that the next start finds what a crash cut short. */
export class UnfinishedSessions {
  readonly #folder: string;
  readonly #underWay = new Set<string>();

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** If `work` fails, the file stays. */
  async during<Result>(id: string, work: () => Promise<Result>): Promise<Result> {
    this.#underWay.add(id);
    try {
      // A deletion has to work on a full disk.
      await mkdir(this.#folder, { recursive: true, mode: 0o700 })
        .then(() => writeFile(this.#path(id), '', { mode: 0o600 }))
        .catch(() => {});
      const result = await work();
      await this.drop(id);
      return result;
    } finally {
      this.#underWay.delete(id);
    }
  }

  drop(id: string): Promise<void> {
    return rm(this.#path(id), { force: true });
  }

  /** Those that an earlier process left. */
  async left(): Promise<string[]> {
    const names = await readdir(this.#folder).catch(() => []);
    return names.map(decodeURIComponent).filter((id) => !this.#underWay.has(id));
  }

  #path(id: string): string {
    return join(this.#folder, encodeURIComponent(id));
  }
}
