import { randomUUID } from 'node:crypto';
import {
  type acp,
  type Env,
  ErrorCode,
  encodeRpc,
  type Failure,
  isRecord,
  Observable,
  oversize,
  ReconnectingSocket,
  type ResultOf,
  type RpcId,
  type RpcMessage,
  type SocketLoss,
} from '@acphub/client';
import { ExitCode } from '../exit-codes.ts';
import { addressOf, localEnv, type Target } from '../locate.ts';
import { oneLine, warn } from '../terminal/output.ts';
import { ShownAsks } from './asks.ts';
import { withTerminalLogins } from './logins.ts';
import { type Meta, Positions, type UpdateParams } from './positions.ts';

/** After a crash, how long a service manager has to bring the hub back before a waiting request starts it. */
const SUPERVISOR_GRACE_MS = 3000;
/** How long a request waits for a hub that cannot be reached, and closing waits for the last responses. */
const PATIENCE_MS = 60_000;
const CLOSING_MS = 5000;

type Fields = Record<string, unknown>;

/** A message from the editor that the hub has yet to get, or to answer. */
interface Outgoing {
  message: RpcMessage & { params?: Fields };
  sent: boolean;
}

function withMeta(params: Fields, acphub: Fields): Fields {
  const meta = isRecord(params._meta) ? params._meta : {};
  return { ...params, _meta: { ...meta, acphub: { ...acphub, ...(isRecord(meta.acphub) && meta.acphub) } } };
}

/** Stands in for an agent on an editor's stdio, and hides from the editor that the hub's link comes and goes. */
export class Bridge {
  readonly #agent?: string;
  /** Absent if the hub is another machine's. */
  readonly #env?: Env;
  readonly #toEditor: (json: string) => void;
  readonly #link: ReconnectingSocket;
  readonly #asks: ShownAsks;
  readonly #clientId = randomUUID();
  /** By the id under which the hub gets them, which is the bridge's own. */
  readonly #outgoing = new Map<RpcId, Outgoing>();
  readonly #ownRequests = new Map<RpcId, (response: RpcMessage) => void>();
  readonly #positions = new Positions();
  readonly #unanswered = new Observable(0);
  #greeting?: Fields;
  #nextId = 1;
  #connected = false;
  /** When the hub may next be started, if it is not running. */
  #startFrom = 0;
  #lostAt = Date.now();

  constructor(options: Target & { agent?: string }, toEditor: (json: string) => void) {
    this.#agent = options.agent;
    this.#env = localEnv(options);
    this.#toEditor = toEditor;
    this.#asks = new ShownAsks(toEditor, (json) => this.#link.send(json));
    let starting = false;
    const address = addressOf(options, () => {
      starting = Date.now() >= this.#startFrom;
      return starting;
    });
    this.#link = new ReconnectingSocket({
      address: () =>
        address().catch((error) => {
          if (starting) this.#failAll(error);
          throw error;
        }),
      onOpen: () => this.#reattach(),
      onMessage: (json) => this.#fromHub(json),
      onLoss: (loss) => this.#lose(loss),
    });
  }

  fromEditor(line: string): void {
    let message: unknown;
    try {
      message = JSON.parse(line);
    } catch {
      return this.#refuse(null, {
        code: ErrorCode.parseError,
        message: 'The line is not JSON. Send one JSON-RPC object per line.',
      });
    }
    if (!isRecord(message) || (typeof message.method !== 'string' && message.id === undefined)) {
      return this.#refuse(null, {
        code: ErrorCode.invalidRequest,
        message: 'This is not a JSON-RPC message. Send an object with a "method".',
      });
    }
    const tooLarge = oversize(line);
    if (tooLarge) return this.#refuse((message.id as RpcId) ?? null, tooLarge);
    if (message.method === undefined) return this.#asks.answer(message);

    const params = isRecord(message.params) ? this.#complete(message.method, message.params) : message.params;
    const id = this.#nextId++;
    this.#outgoing.set(id, { message: { ...message, params } as Outgoing['message'], sent: false });
    if (this.#connected) return this.#send(id);
    if (message.id === undefined) return;
    this.#startFrom = 0;
    this.#lostAt = Date.now();
    this.#link.retryNow();
  }

  /** Lets the last quick requests finish. A running turn goes on without us. */
  async close(): Promise<void> {
    const settled = () =>
      [...this.#outgoing.values()].every(({ message, sent }) => sent && message.method === 'session/prompt');
    await Promise.race([
      this.#unanswered.until(settled),
      new Promise((resolve) => setTimeout(resolve, CLOSING_MS).unref()),
    ]);
    this.#link.close();
  }

  /** Adds what makes a request safe to send again, and the agent and the environment, which the editor cannot give. */
  #complete(method: unknown, params: Fields): Fields {
    if (method === 'initialize')
      return withMeta(params, { clientId: this.#clientId, agent: this.#agent, env: this.#env });
    return method === 'session/prompt' ? withMeta(params, { key: randomUUID() }) : params;
  }

  #send(id: RpcId): void {
    const outgoing = this.#outgoing.get(id);
    if (!outgoing) return;
    const { message } = outgoing;
    const sessionId = message.params?.sessionId;
    // A prompt attaches the session by itself, but only a resume returns the position that a reconnect needs.
    if (message.method === 'session/prompt' && typeof sessionId === 'string' && !this.#positions.of(sessionId))
      this.#resume(sessionId);
    outgoing.sent = true;
    // A cancel goes as a request, so that it is kept until a hub has taken it.
    const awaited = message.id !== undefined || message.method === 'session/cancel';
    this.#link.send(JSON.stringify(awaited ? { ...message, id } : message));
    if (!awaited) this.#outgoing.delete(id);
    this.#unanswered.set(this.#outgoing.size);
  }

  #request(method: string, params: Fields, onResponse: (response: RpcMessage) => void = () => {}): void {
    const id = this.#nextId++;
    this.#ownRequests.set(id, onResponse);
    this.#link.send(encodeRpc({ id, method, params }));
  }

  #resume(sessionId: string): void {
    this.#request(
      'session/resume',
      withMeta({ sessionId }, { after: this.#positions.of(sessionId) }),
      ({ result, error }) => {
        if (error?.code === ErrorCode.notFound) this.#positions.forget(sessionId);
        this.#positions.note(sessionId, result);
        if ((result as Meta<{ reset?: boolean }>)?._meta?.acphub?.reset)
          warn(`acphub: the hub has another history for ${sessionId}. Open it again to see that.`);
      },
    );
  }

  #reattach(): void {
    this.#connected = true;
    if (this.#greeting) this.#request('initialize', this.#greeting);
    for (const sessionId of this.#positions.sessionIds) {
      this.#resume(sessionId);
      this.#request('_acphub/state', { sessionId }, ({ result }) => {
        const asks = (result as ResultOf<'_acphub/state'> | undefined)?.state.asks ?? [];
        this.#asks.keepOnly(
          asks.map(({ id }) => id),
          sessionId,
        );
      });
    }
    for (const id of this.#outgoing.keys()) this.#send(id);
  }

  #fromHub(json: string): void {
    const message: RpcMessage = JSON.parse(json);
    if (message.method === 'session/update')
      this.#positions.advance(json, message.params as UpdateParams).forEach(this.#toEditor);
    else if (message.method === undefined) this.#passResponse(message);
    else if (message.id !== undefined) this.#asks.show(message);
    else if (message.method === '$/cancel_request')
      this.#asks.withdraw((message.params as { requestId: RpcId }).requestId);
    else this.#toEditor(json);
  }

  #passResponse(response: RpcMessage): void {
    const id = response.id ?? null;
    this.#ownRequests.get(id)?.(response);
    this.#ownRequests.delete(id);
    const request = this.#outgoing.get(id)?.message;
    if (!request) return;
    if (request.method === 'initialize' && !response.error) {
      this.#greeting = request.params;
      if (this.#env)
        response.result = withTerminalLogins(
          response.result as acp.InitializeResponse,
          request.params?.clientCapabilities,
        );
    }
    if (request.method === 'session/delete') this.#positions.forget(String(request.params?.sessionId));
    this.#positions.note(
      (response.result as Fields | undefined)?.sessionId ?? request.params?.sessionId,
      response.result,
    );
    if (request.id !== undefined) this.#toEditor(encodeRpc({ ...response, id: request.id }));
    this.#outgoing.delete(id);
    this.#unanswered.set(this.#outgoing.size);
  }

  #lose({ error, intent }: SocketLoss): void {
    if (this.#connected) {
      this.#connected = false;
      this.#lostAt = Date.now();
      this.#startFrom = Date.now() + SUPERVISOR_GRACE_MS;
      this.#positions.linkLost();
      this.#ownRequests.clear();
      this.#asks.linkLost();
      // Other requests are sent again, but not these: half a replay cannot be continued, and a cancel that had arrived
      // would stop the next turn. A hub that restarts has answered every request that it began.
      if (intent !== 'restarting')
        this.#failWhere(({ message }) => message.method === 'session/load' || message.method === 'session/cancel', {
          code: error.code,
          message: 'The link to the hub broke. Open the session again.',
        });
    }
    if (intent === 'stopping') {
      this.#asks.keepOnly([]);
      this.#failAll({
        code: error.code,
        message: 'The hub was stopped. Prompts in its queue run when it starts again.',
      });
    } else if (error.code === ErrorCode.forbidden) {
      this.#failAll(error);
      warn(`acphub: ${oneLine(error.message)}`);
      process.exitCode = ExitCode.forbidden;
      process.stdin.destroy();
    } else if (Date.now() - this.#lostAt > PATIENCE_MS) this.#failAll(error);
    // Only a request that waits is a reason to start the hub.
    if (![...this.#outgoing.values()].some(({ message }) => message.id !== undefined))
      this.#startFrom = Number.POSITIVE_INFINITY;
  }

  #failAll(failure: Failure): void {
    this.#failWhere(() => true, failure);
  }

  #failWhere(failed: (outgoing: Outgoing) => boolean, failure: Failure): void {
    for (const [id, outgoing] of this.#outgoing) {
      if (!failed(outgoing)) continue;
      this.#outgoing.delete(id);
      if (outgoing.message.id !== undefined) this.#refuse(outgoing.message.id, failure);
    }
    this.#unanswered.set(this.#outgoing.size);
  }

  #refuse(id: RpcId, { code, message }: Failure): void {
    this.#toEditor(
      encodeRpc({ id, error: { code: typeof code === 'number' ? code : ErrorCode.unavailable, message } }),
    );
  }
}
