import { encodeRpc, type RpcId, type RpcMessage, sameJson } from '@acphub/client';

interface AskParams {
  sessionId: string;
  _meta?: { acphub?: { askId?: string } };
}

interface Shown {
  params: AskParams;
  /** The hub's id for the request. A lost link takes it away, and the hub's repeat of the request gives a new one. */
  hubId?: RpcId;
  /** What the editor answered. It is given again if the hub repeats the request, having never got it. */
  answer?: RpcMessage;
}

/** The hub does not confirm an answer, so the latest ones are kept. */
const KEPT_ANSWERS = 16;

function decides({ result }: RpcMessage): boolean {
  const { outcome, action } = Object(result) as { outcome?: { outcome?: string }; action?: string };
  return outcome?.outcome === 'selected' || action === 'accept' || action === 'decline';
}

export const rootOf = (sessionId: string): string => sessionId.split(':', 1)[0] ?? sessionId;

/** The hub's requests to the editor. Each is shown once, however often the link is made again. */
export class ShownAsks {
  readonly #toEditor: (json: string) => void;
  readonly #toHub: (json: string) => void;
  readonly #shown = new Map<RpcId, Shown>();
  #nextId = 1;

  constructor(toEditor: (json: string) => void, toHub: (json: string) => void) {
    this.#toEditor = toEditor;
    this.#toHub = toHub;
  }

  show({ id: hubId, method, params }: RpcMessage): void {
    for (const [id, ask] of this.#shown) {
      if (ask.hubId !== undefined || !sameJson(ask.params, params)) continue;
      ask.hubId = hubId;
      if (ask.answer) this.answer({ ...ask.answer, id });
      return;
    }
    const id = this.#nextId++;
    this.#shown.set(id, { params: params as AskParams, hubId });
    this.#toEditor(encodeRpc({ id, method, params }));
  }

  answer(response: RpcMessage): void {
    const id = response.id ?? null;
    const ask = this.#shown.get(id);
    if (!ask) return;
    ask.answer = response;
    if (ask.hubId === undefined) return;
    this.#toHub(encodeRpc({ ...response, id: ask.hubId }));
    if (!decides(response)) this.#shown.delete(id);
    const answered = [...this.#shown].filter(([, { answer }]) => answer);
    for (const [old] of answered.slice(0, -KEPT_ANSWERS)) this.#shown.delete(old);
  }

  withdraw(hubId: RpcId): void {
    this.#withdrawWhere((ask) => ask.hubId === hubId);
  }

  linkLost(): void {
    for (const ask of this.#shown.values()) ask.hubId = undefined;
  }

  /** Withdraws what closed while there was no link: in one session, or in all. */
  keepOnly(openAskIds: (string | undefined)[], sessionId?: string): void {
    this.#withdrawWhere(
      ({ hubId, params }) =>
        hubId === undefined &&
        (!sessionId || rootOf(params.sessionId) === sessionId) &&
        !openAskIds.includes(params._meta?.acphub?.askId),
    );
  }

  #withdrawWhere(closed: (ask: Shown) => boolean): void {
    for (const [requestId, ask] of this.#shown) {
      if (!closed(ask)) continue;
      this.#shown.delete(requestId);
      if (!ask.answer) this.#toEditor(encodeRpc({ method: '$/cancel_request', params: { requestId } }));
    }
  }
}
