import {
  type Answer,
  type Author,
  type acp,
  type CallUpdate,
  type Entry,
  ErrorCode,
  endOf,
  HubError,
  hasCode,
  initialState,
  noticeEvent,
  type OptionValue,
  type Outcome,
  reduce,
  type SessionEvent,
  type SessionState,
  type Slice,
  settledPrompts,
  Transcript,
  textBlock,
} from '@acphub/protocol';
import type { Attached, Position, ResultOf } from '@acphub/protocol/methods';
import { type Follower, type HubConnection, type Notification, randomId } from './hub-connection.ts';
import { Observable } from './observable.ts';

const OPENING_TRIES = 3;
const LARGE_PAGE_BYTES = 1024 * 1024;

export interface SessionView {
  loaded: boolean;
  state: SessionState;
  /** The conversation, as far back as it has been loaded. */
  readonly entries: readonly Entry[];
  hasEarlier: boolean;
  /** Why this view will change no more. */
  ended?: HubError;
}

export interface SendOptions {
  /** Joins the running turn, if the agent allows that, instead of waiting in the queue. */
  steer?: boolean;
  /** A prompt runs once, however often it is sent with the same key. */
  key?: string;
}

type PromptInput = string | acp.ContentBlock[];

const blocksOf = (prompt: PromptInput) => (typeof prompt === 'string' ? [textBlock(prompt)] : prompt);

/** One session as the hub has it, folded into a view, and what a person can do to it. */
export class Session implements Follower {
  readonly id: string;
  readonly view = new Observable<SessionView>({ loaded: false, state: initialState, entries: [], hasEarlier: false });
  readonly #client: HubConnection;
  readonly #bytes?: number;
  readonly #listeners = new Set<(event: SessionEvent, state: SessionState) => void>();
  readonly #unfollow: () => void;
  #transcript = new Transcript();
  #state = initialState;
  #position?: Position;
  #earlier = 0;
  /** Events may still arrive for an earlier attachment, until the hub confirms the new one. */
  #attached = false;

  constructor(client: HubConnection, id: string, bytes?: number) {
    this.id = id;
    this.#client = client;
    this.#bytes = bytes;
    this.#unfollow = client.addFollower(this);
  }

  /** The sequence number of the last event in the view. */
  get seq(): number {
    return this.#position?.seq ?? 0;
  }

  /** Every event from now on, once and in order, with the state after it. */
  onEvent(listener: (event: SessionEvent, state: SessionState) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Whether this very client is the author. */
  isOwn(author: Author): boolean {
    return author.client === this.#client.status.get().client;
  }

  /** Resolves once the prompt is stored, with whether it started, steered or was queued. */
  send(prompt: PromptInput, { steer, key = randomId() }: SendOptions = {}): Promise<ResultOf<'_acphub/send'>> {
    return this.#client.requestWithRetry('_acphub/send', { sessionId: this.id, prompt: blocksOf(prompt), steer, key });
  }

  /** Resolves when the prompt's turn has ended, or the prompt was withdrawn or held. */
  async prompt(prompt: PromptInput, options?: SendOptions): Promise<Outcome> {
    const outcomes = new Map<string, Outcome>();
    const stopListening = this.onEvent((event) => {
      const settled = settledPrompts(event);
      // The first outcome counts: a prompt that failed before it was sent is held next, and the failure says more.
      if (settled)
        for (const promptId of settled.promptIds) if (!outcomes.has(promptId)) outcomes.set(promptId, settled.outcome);
    });
    try {
      const { promptId, outcome } = await this.send(prompt, options);
      const { ended } = await this.view.until(({ ended }) => outcome || outcomes.has(promptId) || ended);
      return outcome ?? outcomes.get(promptId) ?? Promise.reject(ended);
    } finally {
      stopListening();
    }
  }

  /** Ends the running turn and background work, whoever began them. Queued prompts are held. */
  stop(): Promise<ResultOf<'_acphub/cancel'>> {
    return this.#client.request('_acphub/cancel', { sessionId: this.id });
  }

  /** Releases the held prompts. */
  async resume(): Promise<void> {
    await this.#client.request('_acphub/queue/resume', { sessionId: this.id });
  }

  /** Goes on with the turn that failed: now, or when its usage limit resets. */
  retry({ atReset }: { atReset?: boolean } = {}): Promise<ResultOf<'_acphub/retry'>> {
    return this.#client.request('_acphub/retry', { sessionId: this.id, atReset });
  }

  /** ACP's cancel: withdraws this client's waiting prompts, and stops the turn if it is this client's or there were none. */
  async cancel(): Promise<void> {
    await this.#client.request('session/cancel', { sessionId: this.id });
  }

  async answer(askId: string, answer: Answer): Promise<void> {
    let taken = false;
    const stopListening = this.onEvent((event) => {
      taken ||= event.type === 'ask_closed' && event.askId === askId && event.by !== undefined && this.isOwn(event.by);
    });
    const params = { sessionId: this.id, askId, answer };
    try {
      await this.#client.request('_acphub/answer', params).catch(async (error) => {
        if (this.#client.status.get().state !== 'connecting') throw error;
        // If the lost answer did arrive, this one is refused, and the session's events then show whose was first.
        await this.#client.requestWithRetry('_acphub/answer', params).catch(async (refusal) => {
          if (!hasCode(refusal, ErrorCode.conflict)) throw refusal;
          await this.view.until(({ state, ended }) => ended || !state.asks.some(({ id }) => id === askId));
          if (!taken) throw refusal;
        });
      });
    } finally {
      stopListening();
    }
  }

  async configure(configId: string, value: OptionValue): Promise<void> {
    await this.#client.requestWithRetry('session/set_config_option', { sessionId: this.id, configId, value });
  }

  async rename(title: string): Promise<void> {
    await this.#client.requestWithRetry('session/set_title', { sessionId: this.id, title });
  }

  async editPrompt(promptId: string, prompt: PromptInput): Promise<void> {
    await this.#client.request('_acphub/queue/edit', { sessionId: this.id, promptId, prompt: blocksOf(prompt) });
  }

  async movePrompt(promptId: string, index: number): Promise<void> {
    await this.#client.request('_acphub/queue/move', { sessionId: this.id, promptId, index });
  }

  async withdrawPrompt(promptId: string): Promise<void> {
    await this.#client.request('_acphub/queue/withdraw', { sessionId: this.id, promptId });
  }

  /** A tool call with nothing left out of it. */
  async wholeCall(toolCallId: string, sub?: string): Promise<CallUpdate> {
    return (await this.#client.requestWithRetry('_acphub/tool_call', { sessionId: this.id, toolCallId, sub })).toolCall;
  }

  /** Adds one more page of history to the start of the view. */
  async loadEarlier(bytes = this.#bytes): Promise<void> {
    const through = this.#earlier;
    if (through === 0) return;
    const page = await this.#client.requestWithRetry('_acphub/page', { sessionId: this.id, through, bytes });
    if (this.#earlier !== through) return;
    this.#transcript = new Transcript([...page.entries, ...this.#transcript.entries]);
    this.#earlier = page.earlier;
    this.#publish();
  }

  /** Loads pages until the view has everything after this position, as for a search hit. */
  async loadBackTo(seq: number): Promise<void> {
    while (this.#earlier > seq) await this.loadEarlier(LARGE_PAGE_BYTES);
  }

  /** Leaves the session. Its agent works on. */
  close(): void {
    if (this.view.get().ended) return;
    this.#client.call('_acphub/detach', { sessionId: this.id }, () => {});
    this.end(new HubError(ErrorCode.cancelled, 'The session was closed.'));
  }

  follow(): Promise<void> {
    this.#attached = false;
    const params = { sessionId: this.id, after: this.#position, bytes: this.#bytes };
    return new Promise((resolve, reject) => {
      // The snapshot has to be in place before the events that follow it, which an `await` would let in first.
      this.#client.call('_acphub/attach', params, (reply) => {
        if (reply.error) return reject(reply.error);
        if (!this.view.get().ended) this.#adopt(reply.result);
        resolve();
      });
    });
  }

  /** A session that is open waits for the hub's storage however long that is away. Opening one gives up. */
  keepsTrying(failures: number): boolean {
    return this.view.get().loaded || failures < OPENING_TRIES;
  }

  receive({ method, params }: Notification): void {
    if (!('sessionId' in params) || params.sessionId !== this.id || !this.#attached) return;
    if (method === '_acphub/events') this.#advance(params);
    else if (method === '_acphub/detached') this.end(new HubError(ErrorCode.notFound, params.reason));
    else
      for (const listener of this.#listeners)
        listener(noticeEvent('error', params.title, params.description), this.#state);
  }

  end(error: HubError): void {
    this.#attached = false;
    this.#unfollow();
    this.view.set({ ...this.view.get(), ended: error });
  }

  #adopt({ position, snapshot }: Attached): void {
    this.#attached = true;
    this.#position = position;
    if (!snapshot) return;
    this.#transcript = new Transcript(snapshot.entries);
    this.#state = snapshot.state;
    this.#earlier = snapshot.earlier;
    this.#publish();
  }

  #advance(slice: Slice): void {
    this.#position &&= { ...this.#position, seq: endOf(slice) };
    for (const event of slice.events) {
      this.#state = reduce(this.#state, event);
      this.#transcript.add(event);
      for (const listener of this.#listeners) listener(event, this.#state);
    }
    this.#publish();
  }

  #publish(): void {
    const entries = this.#transcript.snapshot();
    this.view.set({
      loaded: true,
      state: this.#state,
      hasEarlier: this.#earlier > 0,
      // The list is built only when it is read, so that an update costs no more in a long session than in a short one.
      get entries() {
        return entries();
      },
    });
  }
}
