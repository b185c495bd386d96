import type { Send } from './frames.ts';
import { HeldAgent } from './held-agent.ts';
import type { HubMessage, KeeperMessage, RecordHeader } from './messages.ts';

interface HeldRecord {
  header: RecordHeader;
  state: Buffer;
  /** Until it has been written to the agent. */
  input?: Buffer;
}

/** Tells whoever must end the agents if this process dies. Returns a function for when the agent is gone. */
export type NoteAgent = (lineage: string, pid?: number) => () => void;

/** All that the keeper holds from one hub to the next: agents, records and notes. It looks into none of them. */
export class Holdings {
  readonly #lineage: string;
  readonly #noteAgent: NoteAgent;
  readonly #onRead: (bytes: number) => void;
  readonly #agents = new Map<string, HeldAgent>();
  /** By slot, from the last one that is known to be committed. */
  readonly #records = new Map<string, HeldRecord[]>();
  readonly #notes = new Map<string, string>();
  /** Adopted agents whose output the last hub crashed over. They get it again one at a time, to find which is to blame. */
  #suspects: HeldAgent[] = [];
  #send: Send<KeeperMessage> = () => {};

  constructor(lineage: string, noteAgent: NoteAgent, onRead = (_bytes: number) => {}) {
    this.#onRead = onRead;
    this.#lineage = lineage;
    this.#noteAgent = noteAgent;
  }

  /** Lists everything to a hub, which is the one that is spoken to from now on. */
  showTo(send: Send<KeeperMessage>): void {
    this.#send = send;
    for (const { header, about } of this.#agents.values()) send({ type: 'agent', ...header }, [about]);
    for (const { header, state } of [...this.#records.values()].flat()) send({ type: 'record', ...header }, [state]);
    for (const [name, text] of this.#notes) send({ type: 'note', name }, [text]);
  }

  /** A kill may have come from outside, so it counts half as much against an agent as a crash does. */
  loseHub(how: 'exited' | 'killed' | 'crashed'): void {
    const [onTrial] = this.#suspects.splice(0);
    if (onTrial && how !== 'exited') onTrial.strikes += how === 'crashed' ? 2 : 1;
    for (const agent of this.#agents.values()) agent.detach({ crashed: how !== 'exited' });
    this.#send = () => {};
  }

  receive(message: HubMessage, body: Buffer): void {
    this.#onRead(body.length);
    switch (message.type) {
      case 'start':
        return this.#start(message, String(body));
      case 'record': {
        const { type: _, ...header } = message;
        this.#confirm(header.slot, header.counter - 1);
        const record = { header, state: body.subarray(0, header.stateBytes), input: body.subarray(header.stateBytes) };
        return void this.#records.set(header.slot, [...(this.#records.get(header.slot) ?? []), record]);
      }
      case 'confirm':
        return this.#confirm(message.slot, message.counter);
      case 'adopt':
        return this.#adopt(message.slot, message.counter);
      case 'forget':
        return void this.#records.delete(message.slot);
      case 'end':
        return message.release ? this.#release(message.agent) : this.#agents.get(message.agent)?.end();
      case 'note':
        return void (body.length > 0 ? this.#notes.set(message.name, String(body)) : this.#notes.delete(message.name));
    }
  }

  async endAgents(): Promise<void> {
    const agents = [...this.#agents.values()];
    for (const agent of agents) agent.release();
    await Promise.all(agents.map(({ child }) => child.exited));
  }

  #start(message: Extract<HubMessage, { type: 'start' }>, about: string): void {
    const lineage = `${this.#lineage}/${message.agent}`;
    // The agent is noted before it has a pid too, since the keeper may be killed in the milliseconds that a start takes.
    const started = this.#noteAgent(lineage);
    const agent = new HeldAgent(message, about, lineage, this.#onRead);
    const { pid, exited } = agent.child;
    if (pid !== undefined) exited.then(this.#noteAgent(lineage, pid));
    started();
    this.#agents.set(agent.id, agent);
    this.#send({ type: 'started', agent: agent.id, pid });
    agent.attach(this.#send);
  }

  #confirm(slot: string, counter: number): void {
    const records = this.#records.get(slot) ?? [];
    const committed = records.filter(({ header }) => header.counter <= counter);
    for (const record of committed) {
      const agent = this.#agents.get(record.header.agent ?? '');
      if (record.input?.length) agent?.child.write(record.input);
      record.input = undefined;
      agent?.confirm(record.header.position);
    }
    records.splice(0, committed.length - 1);
    this.#tryNextSuspect();
  }

  #adopt(slot: string, counter: number): void {
    this.#confirm(slot, counter);
    const records = this.#records.get(slot) ?? [];
    records.splice(1);
    const agent = this.#agents.get(records[0]?.header.agent ?? '');
    if (agent?.suspect) this.#suspects.push(agent);
    if (!agent?.suspect || agent === this.#suspects[0]) agent?.attach(this.#send);
  }

  #tryNextSuspect(): void {
    if (this.#suspects.every(({ suspect }) => suspect)) return;
    const before = this.#suspects;
    this.#suspects = before.filter(({ suspect }) => suspect);
    for (const agent of before) if (!this.#suspects.slice(1).includes(agent)) agent.attach(this.#send);
  }

  #release(id: string): void {
    const agent = this.#agents.get(id);
    if (!agent) return this.#send({ type: 'exit', agent: id, exit: { cause: 'exited', detail: 'ended', stderr: '' } });
    agent.release();
    this.#tryNextSuspect();
    agent.attach(this.#send);
    agent.child.exited.then(() => this.#agents.delete(id));
  }
}
