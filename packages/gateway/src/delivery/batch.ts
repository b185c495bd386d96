import {
  encodeRpc,
  endOf,
  reduce,
  type SessionEvent,
  type SessionState,
  type Slice,
  type UpdateEvent,
} from '@acphub/protocol';
import { childSessionId, type Viewpoint } from '../projection/audience.ts';
import { project } from '../projection/project.ts';
import { redrawnBy } from '../projection/subagents.ts';
import { frame } from '../transport/socket-writer.ts';

export function encodeUpdate(sessionId: string, { update, sub }: UpdateEvent, meta = ''): string {
  const target = sub === undefined ? `"${sessionId}"` : JSON.stringify(childSessionId(sessionId, sub));
  return `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":${target},"update":${JSON.stringify(update)}${meta}}}`;
}

/** Notices, and queued prompts, which are shown as notices, are sent only to clients that are attached at the time. */
export const isLiveOnly = (event: SessionEvent): boolean =>
  event.type === 'prompt_queued' || (event.type === 'update' && event.update.sessionUpdate === 'notice');

const senderOf = (event: SessionEvent) =>
  event.type === 'turn_started' || event.type === 'prompt_steered' ? event.prompt?.author.client : undefined;

/** A slice of a session with the state around each event. It is encoded once for each kind of client. */
export class Batch {
  readonly slice: Slice;
  readonly seq: number;
  readonly state: SessionState;
  readonly #states: SessionState[];
  readonly #senders: string[] = [];
  readonly #encodings = new Map<string, Buffer>();

  constructor(slice: Slice, before: SessionState) {
    let state = before;
    this.#states = [state];
    for (const event of slice.events) {
      state = reduce(state, event);
      this.#states.push(state);
      const sender = senderOf(event);
      if (sender) this.#senders.push(sender);
    }
    this.slice = slice;
    this.seq = endOf(slice);
    this.state = state;
  }

  /** Calls `visit` with each event that `wanted` accepts, its updates and its sequence number. */
  project(
    viewpoint: Viewpoint,
    wanted: (event: SessionEvent, seq: number) => boolean,
    visit: (updates: UpdateEvent[], event: SessionEvent, seq: number) => void,
  ): void {
    const outdated = viewpoint.audience.subagents ? undefined : this.#outdatedRedraws();
    this.#each((event, before, after, seq) => {
      if (wanted(event, seq) && !outdated?.has(seq)) visit(project(viewpoint, event, before, after), event, seq);
    });
  }

  /** The frames for one client, which joined when the session was at `joinedAt`. */
  framesFor(viewpoint: Viewpoint, client: string, joinedAt: number): Buffer {
    const { key, events, ownPromptsOnly } = viewpoint.audience;
    if (!events && (ownPromptsOnly || this.#senders.includes(client) || this.slice.after < joinedAt)) {
      return this.#encode(
        { ...viewpoint, client },
        (event, seq) => senderOf(event) !== client && (seq > joinedAt || !isLiveOnly(event)),
      );
    }
    let frames = this.#encodings.get(key);
    if (!frames) {
      frames = this.#encode(viewpoint, () => true);
      this.#encodings.set(key, frames);
    }
    return frames;
  }

  #each(visit: (event: SessionEvent, before: SessionState, after: SessionState, seq: number) => void): void {
    let index = 0;
    for (const event of this.slice.events) {
      visit(
        event,
        this.#states[index] as SessionState,
        this.#states[++index] as SessionState,
        this.slice.after + index,
      );
    }
  }

  /** Each step of a subagent redraws its whole call, so only the last of a batch is worth making. */
  #outdatedRedraws(): Set<number | undefined> {
    const outdated = new Set<number | undefined>();
    const latest = new Map<string, number>();
    this.#each((event, before, after, seq) => {
      const redrawn = redrawnBy(event, before, after);
      if (!redrawn) return;
      outdated.add(latest.get(redrawn.id));
      latest.set(redrawn.id, seq);
    });
    return outdated;
  }

  #encode(viewpoint: Viewpoint, wanted: (event: SessionEvent, seq: number) => boolean): Buffer {
    const { sessionId, audience } = viewpoint;
    if (audience.events) return frame([encodeRpc({ method: '_acphub/events', params: { sessionId, ...this.slice } })]);
    const messages: string[] = [];
    this.project(viewpoint, wanted, (updates, _, seq) => {
      for (const update of updates) {
        const place = update === updates.at(-1) ? `"seq":${seq}` : '"more":true';
        messages.push(encodeUpdate(sessionId, update, `,"_meta":{"acphub":{${place}}}`));
      }
    });
    return frame(messages);
  }
}
