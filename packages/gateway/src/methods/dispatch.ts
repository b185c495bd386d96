import {
  atLeast,
  ErrorCode,
  HubError,
  type IncomingCall,
  type InFlight,
  KeyedQueue,
  MAX_NESTING,
  maySee,
  nestsTooDeep,
  sessionNotFound,
} from '@acphub/protocol';
import { type Method, methodParams } from '@acphub/protocol/methods';
import type { Connection } from '../transport/client-connection.ts';
import { attachingMethods } from './attaching.ts';
import { controllingMethods } from './controlling.ts';
import type { Handler, Handlers } from './define.ts';
import { hubMethods } from './hub.ts';
import { invitationMethods } from './invitations.ts';
import { libraryMethods } from './library.ts';
import { machineMethods } from './machines.ts';
import { promptingMethods } from './prompting.ts';
import { pushMethods } from './push.ts';
import { workMethods } from './work.ts';

const MAX_REQUESTS_IN_FLIGHT = 1024;
/** With more than this many in flight, requests begin one by one, and only while their client keeps up in reading. */
const MANY_REQUESTS = 8;
const PACING_KEY = '';

const handlers: Handlers = {
  ...hubMethods,
  ...attachingMethods,
  ...promptingMethods,
  ...controllingMethods,
  ...invitationMethods,
  ...libraryMethods,
  ...machineMethods,
  ...pushMethods,
  ...workMethods,
};

const isMethod = (name: string): name is Method => Object.hasOwn(handlers, name);

function parse(method: Method, params: unknown) {
  if (nestsTooDeep(params))
    throw new HubError(ErrorCode.invalidParams, `The parameters nest over ${MAX_NESTING} levels deep.`);
  const parsed = methodParams[method].safeParse(params ?? {});
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues
    .slice(0, 3)
    .map(({ path, message }) => `${path.join('.') || 'params'}: ${message}`);
  throw new HubError(ErrorCode.invalidParams, `Invalid parameters for ${method}. ${problems.join('; ')}`);
}

async function hasRoom({ writer }: Connection) {
  do await writer.ready();
  while (writer.open && writer.congested);
}

async function authorize({ person, services, dismissed }: Connection, method: Method, sessionId: string | undefined) {
  if (dismissed) throw new HubError(ErrorCode.forbidden, 'The invitation has ended. Ask the owner for a new one.');
  const { role, hubWide, idempotent } = handlers[method];
  // A session outside the grant looks exactly like one that does not exist.
  if (
    sessionId !== undefined &&
    !(maySee(person, sessionId) && (idempotent || (await services.directory.get(sessionId))))
  ) {
    throw sessionNotFound(sessionId);
  }
  if (atLeast(person, role) && !(hubWide && person.sessionId !== undefined)) return;
  services.log.warn({ person: person.name, role: person.role, method }, 'refused a request');
  const needed = role === 'owner' ? "the owner's token" : `the role ${role}${hubWide ? ' for the whole hub' : ''}`;
  throw new HubError(
    ErrorCode.forbidden,
    `${method} needs ${needed}, and your role is ${person.role}. Ask the owner for it.`,
  );
}

/** Checks one connection's calls and runs them: in order within a session, and side by side otherwise. */
export function createDispatcher(requests: InFlight): (connection: Connection, call: IncomingCall) => void {
  const queues = new KeyedQueue();
  let inFlight = 0;

  async function run(connection: Connection, { method, params: raw, respond }: IncomingCall) {
    if (!isMethod(method))
      throw new HubError(ErrorCode.methodNotFound, `This hub has no method "${method.slice(0, 100)}".`);
    if (!connection.initialized && method !== 'initialize')
      throw new HubError(ErrorCode.invalidRequest, 'Send "initialize" first.');
    if (inFlight > MAX_REQUESTS_IN_FLIGHT) {
      throw new HubError(
        ErrorCode.overloaded,
        `Over ${MAX_REQUESTS_IN_FLIGHT} requests are waiting. Wait for their responses.`,
      );
    }
    const params = parse(method, raw);
    const sessionId = 'sessionId' in params ? params.sessionId : undefined;
    const handler = handlers[method] as Handler<Method>;

    // This runs without an `await` before it, because the next message may be here already and needs its effect.
    if (method === 'initialize')
      return handler.handle(params, { ...connection.services, connection, respond, release() {} });
    let release = () => {};
    try {
      if (sessionId !== undefined) {
        release = await new Promise<() => void>((begin) => queues.run(sessionId, () => new Promise<void>(begin)));
      }
      if (inFlight > MANY_REQUESTS) await queues.run(PACING_KEY, () => hasRoom(connection));
      await authorize(connection, method, sessionId);
      return await handler.handle(params, { ...connection.services, connection, respond, release });
    } finally {
      release();
    }
  }

  return (connection, call) => {
    inFlight++;
    const answered = run(connection, call)
      .then(
        (result) => call.respond(result ?? {}),
        (error) => {
          if (!(error instanceof HubError))
            connection.services.log.error({ method: call.method, err: error }, 'a request failed');
          call.fail(error);
        },
      )
      .finally(() => inFlight--);
    // A restart waits for open requests, but not for these two, which can last as long as a turn.
    if (call.method !== 'session/prompt' && call.method !== '_acphub/move') requests.track(answered);
  };
}
