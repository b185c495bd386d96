import type { Send } from './frames.ts';
import type { AgentHeader, HubMessage, KeeperMessage } from './messages.ts';
import { type ChildAgent, type Exit, type Stream, startProcess } from './processes/process.ts';

/** How much unconfirmed output is kept for one agent, before the agent has to wait. */
export const HELD_BYTES = 2 * 1024 * 1024;
/** How much of that a hub is sent ahead of its commits. It bounds how long a flood keeps other sessions waiting. */
const WINDOW_BYTES = 128 * 1024;
/** While a hub keeps confirming, reading further ahead than this would only use memory and delay a Stop. */
const READ_AHEAD = { bytes: 2 * WINDOW_BYTES, patienceMs: 250 };
/** What holding a piece costs, however short it is. */
const PIECE_OVERHEAD = 256;

interface Piece {
  stream: Stream;
  lines: Buffer;
}

const weightOf = (pieces: Piece[]) => pieces.reduce((sum, { lines }) => sum + lines.length + PIECE_OVERHEAD, 0);

/** An agent's process, and what it has written that no hub has yet confirmed. */
export class HeldAgent {
  readonly slot: string;
  readonly id: string;
  readonly about: string;
  readonly child: ChildAgent;
  /** How strongly the crashes of hubs point at this agent's output. */
  strikes = 0;
  /** How far its output had been sent when a hub crashed. It is a suspect until that much is confirmed. */
  #suspectThrough = 0;
  readonly #pieces: Piece[] = [];
  /** Numbers of pieces: those that are confirmed and gone, and those that this hub has been sent. */
  #confirmed = 0;
  #sent = 0;
  #heldBytes = 0;
  #sentBytes = 0;
  #bound = READ_AHEAD.bytes;
  #patience?: NodeJS.Timeout;
  #exit?: Exit;
  #ending = false;
  #released = false;
  #send?: Send<KeeperMessage>;

  constructor(
    { slot, agent, launch }: Extract<HubMessage, { type: 'start' }>,
    about: string,
    lineage: string,
    onRead: (bytes: number) => void,
  ) {
    this.slot = slot;
    this.id = agent;
    this.about = about;
    this.child = startProcess(launch, lineage, (stream, lines) => {
      onRead(lines.length);
      this.#hold({ stream, lines });
    });
    this.child.exited.then((exit) => {
      this.#exit = exit;
      this.#deliver();
    });
  }

  get header(): AgentHeader {
    return { slot: this.slot, agent: this.id, pid: this.child.pid, ending: this.#ending, poisonous: this.strikes >= 2 };
  }

  get suspect(): boolean {
    return this.#confirmed < this.#suspectThrough;
  }

  /** Sends this hub everything that is not confirmed, and whatever follows. */
  attach(send: Send<KeeperMessage>): void {
    this.#send = send;
    this.#deliver();
  }

  detach({ crashed }: { crashed: boolean }): void {
    if (crashed) this.#suspectThrough = Math.max(this.#suspectThrough, this.#sent);
    [this.#send, this.#sent, this.#sentBytes] = [undefined, this.#confirmed, 0];
  }

  confirm(position: number): void {
    if (position <= this.#confirmed) return;
    const weight = weightOf(this.#pieces.splice(0, position - this.#confirmed));
    this.#confirmed = position;
    this.#sent = Math.max(this.#sent, position);
    this.#heldBytes -= weight;
    this.#sentBytes = Math.max(0, this.#sentBytes - weight);
    if (!this.suspect) this.strikes = 0;
    this.#deliver();
    clearTimeout(this.#patience);
    [this.#bound, this.#patience] = [READ_AHEAD.bytes, undefined];
    this.#throttle();
  }

  end(): void {
    this.#ending = true;
    this.child.end().catch(() => {});
  }

  /** Ends it, and keeps none of its output. */
  release(): void {
    this.#released = true;
    this.confirm(this.#confirmed + this.#pieces.length);
    this.#suspectThrough = 0;
    this.end();
  }

  #hold(piece: Piece): void {
    if (this.#released) return;
    this.#pieces.push(piece);
    this.#heldBytes += weightOf([piece]);
    this.#deliver();
    this.#throttle();
  }

  #throttle(): void {
    if (this.#heldBytes <= this.#bound) return this.child.resume();
    this.child.pause();
    this.#patience ??= setTimeout(() => {
      this.#bound = HELD_BYTES;
      this.#throttle();
    }, READ_AHEAD.patienceMs);
  }

  #deliver(): void {
    // An agent that is gone can write no more, and its end must not wait for a journal that refuses.
    const hasRoom = () => this.#sentBytes < WINDOW_BYTES || this.#exit !== undefined;
    const next = () => this.#pieces[this.#sent - this.#confirmed];
    for (let first = next(); this.#send && first && hasRoom(); first = next()) {
      const body: Buffer[] = [];
      for (let piece: Piece | undefined = first; piece?.stream === first.stream && hasRoom(); piece = next()) {
        body.push(piece.lines);
        this.#sent++;
        this.#sentBytes += weightOf([piece]);
      }
      const urgent = this.suspect || this.#sentBytes > WINDOW_BYTES / 4 || undefined;
      this.#send({ type: 'output', agent: this.id, stream: first.stream, position: this.#sent, urgent }, body);
    }
    if (!this.#exit) return;
    this.#send?.({ type: 'exit', agent: this.id, exit: this.#exit });
    this.#send = undefined;
  }
}
