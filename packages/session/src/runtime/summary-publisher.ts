import { messageOf, type SessionState } from '@acphub/protocol';
import type { SessionEdges } from '../edges.ts';
import type { SessionSpec } from '../spec.ts';
import { summaryOf } from '../summary.ts';

const RETRY_MS = 2000;

/** Keeps what follows from a session's committed state up to date: its entry in the directory, its alarm and its marks. */
export class SummaryPublisher {
  readonly #edges: SessionEdges;
  readonly #isLive: () => boolean;
  #spec: SessionSpec;
  #state: SessionState;
  /** The summary that the directory has, or empty if that is not known. */
  #json = '';
  #markedConversation?: string;

  /** A summary that the directory refuses is tried again for as long as `isLive`. */
  constructor(edges: SessionEdges, spec: SessionSpec, state: SessionState, isLive: () => boolean) {
    this.#edges = edges;
    this.#spec = spec;
    this.#state = state;
    this.#isLive = isLive;
  }

  /** Without arguments, publishes the latest again if the directory may lack it. */
  async publish(spec = this.#spec, state = this.#state): Promise<void> {
    if (state === this.#state && spec === this.#spec && this.#json) return;
    const { alarms, marks, directory, log } = this.#edges;
    this.#spec = spec;
    this.#state = state;
    alarms.set(spec.id, state.retry?.at);
    const summary = summaryOf(spec, state);
    const { conversationId } = summary;
    if (conversationId && conversationId !== this.#markedConversation) marks.add('conversation', conversationId);
    this.#markedConversation = conversationId;
    const json = JSON.stringify(summary);
    if (json === this.#json) return;
    this.#json = json;
    await directory.put(summary).catch((error) => {
      this.#json = '';
      setTimeout(() => this.#isLive() && this.publish(), RETRY_MS).unref();
      log.error({ session: spec.id, reason: messageOf(error) }, 'could not update the list of sessions');
    });
  }
}
