// NATS can come back empty, or without its latest writes. What a process remembers of the journal is then wrong.
import { randomBytes } from 'node:crypto';
import { ErrorCode, HubError } from '@acphub/protocol';
import { JetStreamApiCodes, type JetStreamManager } from '@nats-io/jetstream';
import { hasApiCode } from './nats-connection.ts';
import { type Records, STREAM } from './records.ts';

export const FORMAT = 1;
const CHECK_MS = 5000;

/** The stream's description holds the journal's id. A client that sees a new id reloads its sessions. */
export const newDescription = () => `acphub format ${FORMAT} journal ${randomBytes(8).toString('hex')}`;

export const streamInfo = ({ streams }: JetStreamManager) =>
  streams
    .info(STREAM)
    .catch((error) => (hasApiCode(error, JetStreamApiCodes.StreamNotFound) ? undefined : Promise.reject(error)));

/** Notices when the stream is another one, or is shorter than this process has seen it. */
export class Continuity {
  /** Resolves, to what has happened, if this process has to start again. */
  readonly broken: Promise<string>;
  readonly #manager: JetStreamManager;
  readonly #records: Records;
  readonly #journalId: string;
  readonly #timer = setInterval(() => this.#check().catch(() => {}), CHECK_MS).unref();
  #break = (_why: string) => {};
  #state: 'sure' | 'doubtful' | 'broken' = 'sure';

  constructor(manager: JetStreamManager, records: Records, journalId: string) {
    this.#manager = manager;
    this.#records = records;
    this.#journalId = journalId;
    this.broken = new Promise((resolve) => {
      this.#break = resolve;
    });
  }

  get isBroken(): boolean {
    return this.#state === 'broken';
  }

  /** Has the stream checked before the next write. For when the connection has been lost. */
  doubt(): void {
    if (this.#state === 'sure') this.#state = 'doubtful';
  }

  /** To be called before each write, since new messages would hide that the stream has become shorter. */
  async assertWhole(): Promise<void> {
    if (this.#state === 'doubtful') await this.#check();
    if (this.isBroken) throw new HubError(ErrorCode.unavailable, 'NATS has lost data. Try again in a moment.');
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  async #check(): Promise<void> {
    const seen = this.#records.highest;
    const info = await streamInfo(this.#manager);
    const isSame = info?.config.description?.endsWith(` ${this.#journalId}`);
    // A replica that has no leader may be behind.
    if (info?.cluster?.replicas && !info.cluster.leader) throw new Error('the stream has no leader');
    if (info && isSame && info.state.last_seq >= seen) {
      this.#records.note(info.state.last_seq);
      if (!this.isBroken) this.#state = 'sure';
      return;
    }
    if (isSame) await this.#manager.streams.update(STREAM, { description: newDescription() });
    this.#state = 'broken';
    this.#break(info ? 'NATS has lost its latest writes, or all of them' : 'NATS has come back empty');
  }
}
