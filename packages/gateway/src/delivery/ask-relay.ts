import {
  type Answer,
  type Ask,
  type acp,
  type Field,
  type FormValues,
  fieldsOf,
  type QuestionAsk,
  type RpcPeer,
  type SessionState,
} from '@acphub/protocol';
import { formValues } from '@acphub/protocol/methods';
import { z } from 'zod';
import { askedOn, callOfAsk, labelled } from '../projection/asks.ts';
import { childSessionId, type Viewpoint } from '../projection/audience.ts';

const selection = z.object({ outcome: z.object({ outcome: z.literal('selected'), optionId: z.string() }) });
const formResponse = z.union([
  z.object({ action: z.literal('accept'), content: formValues.nullish().transform((content) => content ?? {}) }),
  z.object({ action: z.literal('decline') }),
]);

const SKIP: acp.PermissionOption = { optionId: 'acphub-skip', name: 'Do not answer', kind: 'reject_once' };
const YES_OR_NO = [
  { const: 'true', title: 'Yes' },
  { const: 'false', title: 'No' },
];

const choicesFor = (field: Field) => field.choices ?? (field.type === 'boolean' ? YES_OR_NO : undefined);

const valueFor = ({ type }: Field, chosen: string) =>
  type === 'array' ? [chosen] : type === 'boolean' ? chosen === 'true' : chosen;

/** Puts a session's open asks to one ACP client, and withdraws them when they close. */
export class AskRelay {
  readonly #peer: RpcPeer;
  readonly #viewpoint: Viewpoint;
  readonly #submit: (askId: string, answer: Answer) => void;
  /** For each ask that the client was sent, how to withdraw the request. */
  readonly #sent = new Map<string, () => void>();
  #synced?: Ask[];

  constructor(peer: RpcPeer, viewpoint: Viewpoint, submit: (askId: string, answer: Answer) => void) {
    this.#peer = peer;
    this.#viewpoint = viewpoint;
    this.#submit = submit;
  }

  sync(state: SessionState): void {
    if (state.asks === this.#synced) return;
    this.#synced = state.asks;
    for (const [askId, withdraw] of this.#sent) {
      if (!state.asks.some(({ id }) => id === askId) && this.#sent.delete(askId)) withdraw();
    }
    for (const ask of state.asks) if (!this.#sent.has(ask.id)) this.#put(ask, state);
  }

  /** Withdraws every request. A later `sync` puts the open ones again. */
  close(): void {
    for (const withdraw of this.#sent.values()) withdraw();
    this.#sent.clear();
    this.#synced = undefined;
  }

  #put(ask: Ask, state: SessionState): void {
    const toolCall = callOfAsk(this.#viewpoint, state, ask);
    if (ask.kind === 'permission') {
      this.#offer(ask, toolCall, ask.options, (optionId) => this.#submit(ask.id, { action: 'select', optionId }));
    } else if (this.#viewpoint.audience.elicitation) {
      const params = {
        mode: 'form',
        message: labelled(this.#viewpoint, state, ask),
        requestedSchema: ask.schema,
        toolCallId: askedOn(this.#viewpoint, ask) === ask.sub ? ask.toolCallId : undefined,
      };
      this.#request(ask, 'elicitation/create', params, formResponse, (answer) => this.#submit(ask.id, answer));
    } else this.#offerFields(ask, state, toolCall);
  }

  /** A question for a client without forms: each field that has choices becomes one set of permission options. */
  #offerFields(ask: QuestionAsk, state: SessionState, toolCall: acp.ToolCallUpdate): void {
    const fields = fieldsOf(ask);
    const answerable = fields.every((field) => choicesFor(field) || !field.required);
    const choosable = answerable ? fields.filter(choicesFor) : [];
    const decline = () => this.#submit(ask.id, { action: 'decline' });

    const next = (index: number, content: FormValues) => {
      const field = choosable[index];
      if (!field) return this.#submit(ask.id, { action: 'accept', content });
      const title =
        choosable.length > 1 ? labelled(this.#viewpoint, state, ask, field.description ?? field.title) : toolCall.title;
      const options = (choicesFor(field) ?? []).map(
        (choice): acp.PermissionOption => ({ optionId: choice.const, name: choice.title, kind: 'allow_once' }),
      );
      this.#offer(ask, { ...toolCall, title }, [...options, SKIP], (chosen) =>
        chosen === SKIP.optionId ? decline() : next(index + 1, { ...content, [field.name]: valueFor(field, chosen) }),
      );
    };
    if (choosable.length > 0) next(0, {});
    else
      this.#offer(
        ask,
        { ...toolCall, title: `${toolCall.title} (answer in writing from the dashboard)` },
        [SKIP],
        decline,
      );
  }

  #offer(
    ask: Ask,
    toolCall: acp.ToolCallUpdate,
    options: acp.PermissionOption[],
    onChosen: (optionId: string) => void,
  ): void {
    this.#request(ask, 'session/request_permission', { toolCall, options }, selection, ({ outcome: { optionId } }) => {
      if (options.some((option) => option.optionId === optionId)) onChosen(optionId);
    });
  }

  /** An error, a `cancelled` outcome and anything malformed decide nothing. */
  #request<Result>(
    ask: Ask,
    method: string,
    params: object,
    decisive: z.ZodType<Result>,
    onResult: (result: Result) => void,
  ): void {
    const sessionId = childSessionId(this.#viewpoint.sessionId, askedOn(this.#viewpoint, ask));
    const withdraw = this.#peer.call(
      method,
      { sessionId, ...params, _meta: { acphub: { askId: ask.id } } },
      (reply) => {
        const parsed = decisive.safeParse(reply.error ? undefined : reply.result);
        if (parsed.success) onResult(parsed.data);
      },
    );
    this.#sent.set(ask.id, withdraw);
  }
}
