import type { Send } from '../frames.ts';
import type { AgentHeader, HubMessage, KeeperMessage, RecordHeader } from '../messages.ts';
import { type AgentProcess, type Exit, type Launch, type OnLines, STDERR_TAIL } from '../processes/process.ts';

/** What earlier hubs left in a slot. */
export interface Left {
  agents: (AgentHeader & { about: string })[];
  records: (RecordHeader & { state: string })[];
}

export interface RemoteAgent {
  onOutput(message: Extract<KeeperMessage, { type: 'output' }>, lines: Buffer): void;
  onExit(exit: Exit): void;
}

/** The record that matches the journal, and the agent that it names. */
export interface Inherited {
  state: string;
  agent?: Left['agents'][number];
}

/** The two halves of a record: it is handed over before its commit, and confirmed after. */
export interface Cut {
  handed: Promise<void>;
  confirm(): void;
}

/**
 * One session's place in the keeper. It has at most one agent at a time, which is written to only through records:
 * input goes with the next `cut`, and reaches the agent when that is confirmed.
 */
export class Slot {
  /** The agent has been read from or written to, so a new record is due. */
  onChange = () => {};
  readonly #name: string;
  readonly #send: Send<HubMessage>;
  readonly #listen: (id: string, agent: RemoteAgent) => void;
  readonly #left: Left;
  /** Of the keeper's latest record, or zero if it has none. */
  #counter = 0;
  #agent?: string;
  #position = 0;
  #input = '';
  #urgent = false;
  /** Agents that have exited. The keeper holds their ends until a record without them is committed. */
  #exited: string[] = [];

  constructor(
    name: string,
    left: Left | undefined,
    send: Send<HubMessage>,
    listen: (id: string, agent: RemoteAgent) => void,
  ) {
    this.#name = name;
    this.#left = left ?? { agents: [], records: [] };
    this.#send = send;
    this.#listen = listen;
  }

  /** What the last hub had when the journal reached `head`, if the keeper knows. */
  inherited(head: number): Inherited | undefined {
    const record = this.#recordAt(head);
    const agent = this.#left.agents.find(({ agent }) => agent === record?.agent);
    return record && (agent || !record.agent) ? { state: record.state, agent } : undefined;
  }

  /** Goes on from `inherited(head)`, or without `head` from nothing. Resolves when every other agent is gone. */
  async takeOver(head?: number): Promise<void> {
    const record = head === undefined ? undefined : this.#recordAt(head);
    const others = this.#left.agents.splice(0).filter(({ agent }) => agent !== record?.agent);
    if (this.#left.records.splice(0).length > 0 && !record) this.#send({ type: 'forget', slot: this.#name });
    await Promise.all(others.map(({ agent }) => this.#discard(agent)));
    if (!record) return;
    [this.#counter, this.#agent, this.#position] = [record.counter, record.agent, record.position];
    if (!record.agent) this.#send({ type: 'adopt', slot: this.#name, counter: record.counter });
  }

  /** `about` is given back to the hubs that inherit the agent. */
  start(id: string, launch: Launch, about: string, onLines: OnLines): AgentProcess {
    [this.#agent, this.#position, this.#input] = [id, 0, ''];
    this.#send({ type: 'start', slot: this.#name, agent: id, launch }, [about]);
    return this.#follow(id, onLines);
  }

  /** The agent that `takeOver` kept, from where its record left off. */
  adopt(onLines: OnLines): AgentProcess {
    this.#send({ type: 'adopt', slot: this.#name, counter: this.#counter });
    return this.#follow(this.#agent as string, onLines);
  }

  /** The state that the next `cut` is given has taken in the agent's exit. */
  noteExit(): void {
    if (this.#agent) this.#exited.push(this.#agent);
    [this.#agent, this.#position, this.#input] = [undefined, 0, ''];
  }

  /** Records this moment. Without `state`, there is nothing for another hub to adopt. */
  cut(seq: number, state?: string): Cut | undefined {
    if (state === undefined && this.#counter === 0 && this.#exited.length === 0) return undefined;
    const [slot, counter, input, exited] = [this.#name, ++this.#counter, this.#input, this.#exited.splice(0)];
    // Otherwise the next record confirms this one, which saves a write.
    const confirmsAtOnce = this.#urgent || input !== '';
    const done = state === undefined && !this.#agent;
    const header = { slot, counter, seq, agent: this.#agent, position: this.#position };
    [this.#input, this.#urgent] = ['', false];
    if (done) this.#counter = 0;
    return {
      handed: new Promise((resolve) => {
        const stateBytes = Buffer.byteLength(state ?? '');
        this.#send({ type: 'record', ...header, stateBytes }, [(state ?? '') + input], () => resolve());
      }),
      confirm: () => {
        if (done) this.#send({ type: 'forget', slot });
        else if (confirmsAtOnce) this.#send({ type: 'confirm', slot, counter });
        for (const agent of exited) this.#send({ type: 'end', agent, release: true });
      },
    };
  }

  /** Leaves nothing of the slot in the keeper. */
  async close(): Promise<void> {
    const [running, exited] = [this.#agent, this.#exited.splice(0)];
    if (this.#counter > 0) this.#send({ type: 'forget', slot: this.#name });
    [this.#counter, this.#agent] = [0, undefined];
    for (const agent of exited) this.#send({ type: 'end', agent, release: true });
    if (running) await this.#discard(running);
  }

  #recordAt(head: number) {
    const record = this.#left.records.findLast(({ seq }) => seq <= head);
    // If the journal has gone further, something else has written to it.
    return record?.seq === head && record.state ? record : undefined;
  }

  #discard(agent: string): Promise<unknown> {
    this.#send({ type: 'end', agent, release: true });
    return new Promise((onExit) => this.#listen(agent, { onOutput() {}, onExit }));
  }

  #follow(id: string, onLines: OnLines): AgentProcess {
    let stderr = '';
    const exited = new Promise<Exit>((resolve) =>
      this.#listen(id, {
        onOutput: ({ stream, position, urgent = false }, lines) => {
          this.#position = position;
          this.#urgent ||= urgent;
          if (stream === 'stderr') stderr = (stderr + lines.subarray(-STDERR_TAIL)).slice(-STDERR_TAIL);
          onLines(stream, lines);
          this.onChange();
        },
        onExit: resolve,
      }),
    );
    return {
      write: (lines) => {
        if (this.#agent !== id) return;
        this.#input += lines;
        this.onChange();
      },
      stderr: () => stderr,
      end: async () => {
        this.#send({ type: 'end', agent: id });
        await exited;
      },
      exited,
    };
  }
}
