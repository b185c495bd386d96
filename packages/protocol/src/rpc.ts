import { ErrorCode, type Failure, failureOf, HubError } from './errors.ts';

export type RpcId = string | number | null;

export interface RpcMessage {
  id?: RpcId;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: Failure & { data?: unknown };
}

/** A request or a notification from the other side. Only its first reply counts, and a notification gets none. */
export interface IncomingCall {
  method: string;
  params: unknown;
  respond(result: unknown): void;
  fail(error: unknown): void;
}

export type RpcReply = { result: unknown; error?: undefined } | { error: HubError };

export const rpcEnvelope = (message: RpcMessage) => ({ jsonrpc: '2.0', ...message });

export const encodeRpc = (message: RpcMessage): string => JSON.stringify(rpcEnvelope(message));

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;

/** The error for a message that is too large. Clients check first, because the hub would just close the connection. */
export function oversize(json: string): HubError | undefined {
  if (json.length < MAX_MESSAGE_BYTES / 3 || new Blob([json]).size <= MAX_MESSAGE_BYTES - 1024) return undefined;
  return new HubError(
    ErrorCode.invalidParams,
    'A message may be 32 MB at most. Send less, or name large files instead of attaching them.',
  );
}

/** `JSON.parse` takes any depth, but `JSON.stringify` overflows the stack. */
export const MAX_NESTING = 200;

export const nestsTooDeep = (value: unknown, room = MAX_NESTING): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (room === 0 || Object.values(value).some((inner) => nestsTooDeep(inner, room - 1)));

/**
 * One end of a JSON-RPC link. Unlike the SDK's connection it is synchronous both ways, so that responses keep their
 * exact place among the updates that the gateway writes in bulk.
 */
export class RpcPeer {
  readonly #send: (json: string) => void;
  readonly #handle: (call: IncomingCall) => void;
  readonly #waiting = new Map<RpcId, (reply: RpcReply) => void>();
  #nextId = 1;
  #closedWith?: HubError;

  constructor(send: (json: string) => void, handle: (call: IncomingCall) => void) {
    this.#send = send;
    this.#handle = handle;
  }

  /** Returns a function that withdraws the request. */
  call(method: string, params: unknown, onReply: (reply: RpcReply) => void): () => void {
    const id = this.#nextId++;
    if (this.#closedWith) onReply({ error: this.#closedWith });
    else this.#waiting.set(id, onReply);
    this.#write({ id, method, params });
    return () => {
      if (this.#waiting.delete(id)) this.notify('$/cancel_request', { requestId: id });
    };
  }

  request(method: string, params: unknown): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.call(method, params, (reply) => (reply.error ? reject(reply.error) : resolve(reply.result)));
    });
  }

  notify(method: string, params: unknown): void {
    this.#write({ method, params });
  }

  receive(json: string): void {
    let message: unknown;
    try {
      message = JSON.parse(json);
    } catch {
      this.#refuse(null, ErrorCode.parseError, 'The message is not JSON. Send one JSON-RPC object per message.');
      return;
    }
    const { id, method, params, result, error, jsonrpc } = (isRecord(message) ? message : {}) as RpcMessage & {
      jsonrpc?: unknown;
    };
    const validId = id === undefined || id === null || typeof id === 'string' || typeof id === 'number';
    if (jsonrpc === '2.0' && validId && typeof method === 'string') this.#dispatch(id, method, params);
    else if (method === undefined && id !== undefined && (result !== undefined || error))
      this.#settle(id, result, error);
    else {
      const advice = 'Send an object with "jsonrpc": "2.0" and a "method". Batches are not supported.';
      this.#refuse(
        (validId ? id : null) ?? null,
        ErrorCode.invalidRequest,
        `This is not a JSON-RPC request. ${advice}`,
      );
    }
  }

  /** Fails every request that still waits, and every later one. */
  close(error: HubError): void {
    this.#closedWith = error;
    const waiting = [...this.#waiting.values()];
    this.#waiting.clear();
    for (const onReply of waiting) onReply({ error });
  }

  #dispatch(id: RpcId | undefined, method: string, params: unknown): void {
    let answered = id === undefined;
    const reply = (outcome: RpcMessage) => {
      if (!answered) this.#write({ id, ...outcome });
      answered = true;
    };
    this.#handle({
      method,
      params,
      respond: (result) => reply({ result }),
      fail: (error) => reply({ error: failureOf(error) }),
    });
  }

  #settle(id: RpcId, result: unknown, error: Failure | undefined): void {
    const onReply = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (!error) return onReply?.({ result });
    const message = typeof error.message === 'string' ? error.message : 'The request failed.';
    onReply?.({ error: HubError.from({ ...error, message }) });
  }

  #refuse(id: RpcId, code: number, message: string): void {
    this.#write({ id, error: { code, message } });
  }

  #write(message: RpcMessage): void {
    if (!this.#closedWith) this.#send(encodeRpc(message));
  }
}
