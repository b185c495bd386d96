// The workers that a hub knows, and what each signs in with. Only hashes are stored.
import { type Env, ErrorCode, HubError, LOCAL, type WorkerSettings } from '@acphub/protocol';
import type { WorkerEntry } from '../transport.ts';
import { hashSecret, newSecret } from './wire.ts';

export interface Member {
  name: string;
  credential?: string;
  invitation?: { hash: string; expiresAt: number };
  /** One that the hub reaches through ssh needs no credential. `env` has only paths. */
  ssh?: { url: string; settings: WorkerSettings; env: Env };
  /** The keeper that has the name. Any that had it before has lost it. */
  keeper?: string;
  /** How it last described itself. */
  entry?: WorkerEntry;
}

export interface StoredText {
  read(): string | undefined;
  write(text: string): void;
}

export class Members {
  readonly #stored: StoredText;
  #members: Member[];

  constructor(stored: StoredText) {
    this.#stored = stored;
    this.#members = JSON.parse(stored.read() ?? '[]');
  }

  /** Less those that let their invitation expire. */
  get all(): Member[] {
    return this.#members.filter(({ credential, ssh, invitation }) => credential || ssh || isValid(invitation));
  }

  get(name: string): Member | undefined {
    return this.all.find((member) => member.name === name);
  }

  /** Takes effect only if it could be stored. Without `change`, removes the member. */
  change(name: string, change?: Partial<Member>): void {
    const others = this.all.filter((member) => member.name !== name);
    const members = change ? [...others, { ...this.get(name), ...change, name }] : others;
    this.#stored.write(JSON.stringify(members));
    this.#members = members;
  }

  invite(name: string, lifeMs: number): { token: string; expiresAt: number } {
    assertNotReserved(name);
    const [token, expiresAt] = [newSecret(), Date.now() + lifeMs];
    this.change(name, { invitation: { hash: hashSecret(token), expiresAt } });
    return { token, expiresAt };
  }

  withCredential(credential: string): Member | undefined {
    const hash = hashSecret(credential);
    return this.all.find((member) => member.credential === hash);
  }

  /** The worker chooses its credential, so one that never hears the answer can still sign in. */
  redeem(token: string, credential: string): Member | undefined {
    const hash = hashSecret(token);
    const invited = this.all.find(({ invitation }) => isValid(invitation) && invitation?.hash === hash);
    if (!invited) return undefined;
    const joined = { credential: hashSecret(credential), invitation: undefined, ssh: undefined, keeper: undefined };
    this.change(invited.name, joined);
    return this.get(invited.name);
  }
}

const isValid = (invitation: Member['invitation']) => (invitation?.expiresAt ?? 0) > Date.now();

export function assertNotReserved(name: string): void {
  if (name.toLowerCase() === LOCAL)
    throw new HubError(ErrorCode.invalidParams, `"${LOCAL}" is the hub's own machine. Choose another name.`);
}
