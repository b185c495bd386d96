import type { Role } from '@acphub/protocol';
import type { Method, ParsedParamsOf, ResultOf } from '@acphub/protocol/methods';
import type { Services } from '../services.ts';
import type { Connection } from '../transport/client-connection.ts';

type Awaitable<Value> = Value | Promise<Value>;

export interface Context<M extends Method> extends Services {
  connection: Connection;
  /** Sends the response now, so that the handler can send what must come after it. */
  respond(result: ResultOf<M>): void;
  /** Lets the client's next message for this session begin. Until then, or the handler's end, it waits. */
  release(): void;
}

export interface Handler<M extends Method> {
  /** The least role that may call this. */
  role: Role;
  /** Not for people who were invited to one session. */
  hubWide?: boolean;
  /** Runs for a session that does not exist, too. */
  idempotent?: boolean;
  handle(params: ParsedParamsOf<M>, context: Context<M>): Awaitable<ResultOf<M>> | Awaitable<void>;
}

export type Handlers<Methods extends Method = Method> = { [M in Methods]: Handler<M> };
