import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** A project that a person has trusted, a conversation or a branch that a session has had, or a migration that is done. */
type Kind = 'trusted' | 'conversation' | 'branch' | 'migration';

/** Facts about this machine that outlive sessions, each as an empty file. */
export class Marks {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  has(kind: Kind, name: string): boolean {
    return existsSync(this.#path(kind, name));
  }

  /** A failure is ignored: all that a missing mark costs is that a question is asked or an import offered again. */
  add(kind: Kind, name: string): void {
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      writeFileSync(this.#path(kind, name), '', { mode: 0o600 });
    } catch {}
  }

  #path(kind: Kind, name: string): string {
    return join(this.#folder, `${kind}-${createHash('sha256').update(name).digest('hex').slice(0, 32)}`);
  }
}
