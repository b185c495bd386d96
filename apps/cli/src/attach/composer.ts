// What a person is typing in a session: a prompt, or the answer to its open request.
import { type Ask, type QueuedPrompt, type Session, textOf } from '@acphub/client';
import { applyLine, choiceLines, type Progress, wantsSecret, whyNoAnswer } from '../terminal/answering.ts';
import { Completions } from './completions.ts';
import { type Draft, draftFrame, draftOf, EMPTY, edit, lineOf, masked } from './draft.ts';
import { inEditor } from './editor.ts';
import type { Input } from './keys.ts';
import { wrapped } from './text.ts';
import type { App } from './view.ts';

const INPUT_ROWS = 6;

/** A session's draft, and its prompts that the hub has yet to confirm. They outlast its view, and are printed on leaving. */
export interface Unsent {
  draft: Draft;
  sending: Map<Promise<unknown>, string>;
}

export class Composer {
  readonly completions: Completions;
  readonly #app: App;
  readonly #session: Session;
  readonly #unsent: Unsent;
  #ask?: Ask;
  /** Absent while the person goes on with a prompt that they had begun, whose next keys must answer nothing. */
  #reply?: { ask: Ask; draft: Draft; progress?: Progress };
  #recalled?: { index: number; typed: Draft };

  constructor(app: App, session: Session, unsent: Unsent) {
    this.#app = app;
    this.#session = session;
    this.#unsent = unsent;
    this.completions = new Completions(app, session);
  }

  /** The request that was last shown, and that a line answers. */
  get ask(): Ask | undefined {
    return this.#ask;
  }

  get isEmpty(): boolean {
    return lineOf(this.#draft) === '';
  }

  /**
   * Follows the session's oldest open request. When that changes, a half-typed answer must not go to the next one: words
   * move to the prompt, and a number or a secret is dropped.
   */
  followAsk(): void {
    const ask = this.#app.may('approver') ? this.#session.view.get().state.asks[0] : undefined;
    if (ask?.id === this.ask?.id) return;
    const typed = this.#reply && !this.#isSecret ? lineOf(this.#reply.draft) : '';
    if (!/^\s*\d*\s*$/.test(typed)) this.#keep(typed);
    [this.#ask, this.#reply] = [ask, undefined];
    if (this.isEmpty) this.#beginReply();
  }

  choices(width: number): string[] {
    const ask = this.#ask;
    return ask ? choiceLines(ask, this.#reply?.progress).flatMap((line) => wrapped(line, width, 'yellow')) : [];
  }

  frame(width: number) {
    return draftFrame(this.#isSecret ? masked(this.#draft) : this.#draft, '> ', width, INPUT_ROWS);
  }

  /** Returns whether the list of completions has used the key. */
  complete({ key }: Input): boolean {
    const draft = this.completions.press(key, this.#draft);
    if (draft) this.#draft = draft;
    return draft !== undefined;
  }

  type(input: Input): unknown {
    const { before, after } = this.#draft;
    if (input.key === 'up' && !before.includes('\n')) return this.#recall(1);
    if (input.key === 'down' && !after.includes('\n')) return this.#recall(-1);
    this.#draft = edit(this.#draft, input);
  }

  async useEditor(): Promise<void> {
    if (this.#isSecret) return;
    const [reply, text] = [this.#reply, lineOf(this.#draft)];
    const edited = await this.#app.terminal.suspendFor(() => inEditor(text));
    (reply ?? this.#unsent).draft = reply && reply !== this.#reply ? EMPTY : draftOf(edited);
    if (reply && reply !== this.#reply) this.#keep(edited);
  }

  async takeBack(prompt: QueuedPrompt | undefined): Promise<void> {
    if (!prompt) return;
    if (prompt.content.some(({ type }) => type !== 'text'))
      return this.#app.showMessage('That prompt has attachments, which would be lost. Ctrl-Q can withdraw it.');
    await this.#session.withdrawPrompt(prompt.id);
    // The last is taken first, and they keep their order.
    this.#unsent.draft = draftOf([textOf(prompt.content), lineOf(this.#unsent.draft)].filter(Boolean).join('\n'));
  }

  submit(steer: boolean): unknown {
    const [app, reply, text] = [this.#app, this.#reply, lineOf(this.#draft).trimEnd()];
    app.assertLinked();
    if (this.#ask && !reply && !steer) {
      this.#beginReply();
      return app.showMessage('The agent waits for an answer first. Your prompt comes back afterwards.');
    }
    if (reply && !steer) {
      const { answer, progress } = applyLine(reply.ask, text.trim(), reply.progress);
      if (!answer && !progress)
        return app.showMessage(
          `${whyNoAnswer(reply.ask, reply.progress)}${this.#isSecret ? '' : ' Ctrl-S tells the agent this.'}`,
        );
      Object.assign(reply, { draft: EMPTY, progress: progress ?? reply.progress });
      return answer && this.#session.answer(reply.ask.id, answer);
    }
    if (this.#isSecret || !text.trim()) return;
    this.#draft = EMPTY;
    this.#recalled = undefined;
    const { sending } = this.#unsent;
    const sent: Promise<unknown> = this.#session
      .send(text, { steer })
      .finally(() => sending.delete(sent))
      .catch((error) => {
        this.#keep(text);
        throw error;
      });
    sending.set(sent, text);
    return sent;
  }

  get #draft(): Draft {
    return (this.#reply ?? this.#unsent).draft;
  }

  set #draft(draft: Draft) {
    (this.#reply ?? this.#unsent).draft = draft;
    this.completions.follow(this.#reply ? undefined : draft);
    if (this.isEmpty && !this.#reply) this.#beginReply();
  }

  #beginReply(): void {
    this.#reply = this.#ask && { ask: this.#ask, draft: EMPTY };
    this.completions.follow(undefined);
  }

  get #isSecret(): boolean {
    return this.#reply !== undefined && wantsSecret(this.#reply.ask, this.#reply.progress);
  }

  /** Adds to the prompt, and loses nothing of what is typed there. */
  #keep(text: string): void {
    this.#unsent.draft = draftOf([lineOf(this.#unsent.draft), text].filter(Boolean).join('\n'));
  }

  /** The person's own prompts in this session, the latest first. */
  get #history(): string[] {
    const { entries, state } = this.#session.view.get();
    const prompts = [...entries.flatMap((entry) => ('prompt' in entry && entry.prompt) || []), ...state.queue];
    const own = prompts.filter(({ author }) => author.id === this.#app.client.status.get().person?.id);
    return [...new Set(own.map(({ content }) => textOf(content)).reverse())].filter(Boolean);
  }

  async #recall(step: number): Promise<void> {
    if (this.#reply) return;
    const { index: last, typed } = this.#recalled ?? { index: -1, typed: this.#draft };
    const index = last + step;
    while (index >= this.#history.length && this.#session.view.get().hasEarlier)
      await this.#session.loadEarlier(2 ** 20);
    const text = this.#history[index];
    if (index < -1 || (index >= 0 && text === undefined) || this.#reply) return;
    this.#recalled = text === undefined ? undefined : { index, typed };
    this.#draft = text === undefined ? typed : draftOf(text);
    this.completions.dismiss();
  }
}
