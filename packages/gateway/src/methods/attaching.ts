import { ErrorCode, HubError, sessionNotFound, stateAt, wholeCall } from '@acphub/protocol';
import type { ParsedParamsOf, Position } from '@acphub/protocol/methods';
import { readPage, replay } from '../delivery/replay.ts';
import type { Subscription } from '../delivery/subscription.ts';
import { EVENT_AUDIENCE } from '../projection/audience.ts';
import { settingsFor } from '../projection/options.ts';
import { currentState, workUnderWay } from '../projection/project.ts';
import type { Connection } from '../transport/client-connection.ts';
import type { Handlers } from './define.ts';
import { withFreeName } from './naming.ts';

/** Attaches and runs `begin`. If that fails, the client is left detached rather than half attached. */
async function attach(
  connection: Connection,
  sessionId: string,
  events: boolean,
  begin: (subscription: Subscription) => Promise<void>,
) {
  try {
    await begin(await connection.attach(sessionId, events ? EVENT_AUDIENCE : undefined));
  } catch (error) {
    connection.detach(sessionId);
    throw error;
  }
}

/** Where a client left off, unless its position is from another journal, or past this one's end as after a restore. */
async function resumePoint(
  { services: { journal } }: Connection,
  { joined, viewpoint }: Subscription,
  after?: Position,
) {
  if (after?.journal !== journal.id || after.seq > joined.seq) return undefined;
  return after.seq === joined.seq ? joined : stateAt(journal, viewpoint.sessionId, after.seq);
}

/** What the responses to new, fork, load and resume share. The client is sent the events that follow `seq`. */
const openedAt = ({ services, audience }: Connection, { joined }: Subscription, seq = joined.seq, reset?: boolean) => ({
  ...settingsFor(joined.state, audience),
  _meta: { acphub: { position: { journal: services.journal.id, seq }, reset } },
});

function sendStateWithoutHistory(subscription: Subscription) {
  const { viewpoint, joined } = subscription;
  subscription.send([...workUnderWay(viewpoint, joined.state), ...currentState(viewpoint, joined.state)]);
}

/** ACP lets a client that reopens a session say what it runs with. Editors send empty lists by default, so those change nothing. */
async function equip(
  connection: Connection,
  { sessionId, mcpServers, additionalDirectories }: ParsedParamsOf<'session/load'>,
) {
  if (!connection.local || mcpServers.length + additionalDirectories.length === 0) return;
  // These name commands and folders of this machine.
  if ((await connection.services.directory.get(sessionId))?.worker) return;
  await connection.services.host.command(sessionId, {
    type: 'equip',
    by: connection.author,
    mcpServers: mcpServers.length > 0 ? mcpServers : undefined,
    additionalDirectories: additionalDirectories.length > 0 ? additionalDirectories : undefined,
  });
}

export const attachingMethods = {
  'session/new': {
    role: 'approver',
    hubWide: true,
    async handle({ _meta, ...session }, { connection, host, journal, respond }) {
      const sessionId = await withFreeName(connection, { name: _meta?.acphub?.name }, () =>
        host.create(
          {
            ...session,
            ..._meta?.acphub,
            agent: _meta?.acphub?.agent ?? connection.defaultAgent,
          },
          connection.callerWithProgress(),
        ),
      );
      await attach(connection, sessionId, false, async (subscription) => {
        const start = await stateAt(journal, sessionId, 0);
        respond({ sessionId, ...openedAt(connection, subscription, start.seq) });
        subscription.start(start, { withNotices: true });
      });
    },
  },

  'session/fork': {
    role: 'approver',
    hubWide: true,
    async handle({ sessionId: parentId, _meta }, { connection, host, respond, release }) {
      release();
      const options = _meta?.acphub ?? {};
      const sessionId = await withFreeName(connection, options, () => host.fork(parentId, connection.author, options));
      await attach(connection, sessionId, false, async (subscription) => {
        respond({ sessionId, ...openedAt(connection, subscription) });
        sendStateWithoutHistory(subscription);
        subscription.start();
      });
    },
  },

  'session/load': {
    role: 'viewer',
    handle: ({ sessionId, ...equipment }, { connection, journal, respond }) =>
      attach(connection, sessionId, false, async (subscription) => {
        await equip(connection, { sessionId, ...equipment });
        const { viewpoint, joined } = subscription;
        for await (const updates of replay(journal, viewpoint, joined.seq)) {
          if (subscription.closed) throw sessionNotFound(sessionId);
          subscription.send(updates);
          await connection.writer.ready();
        }
        // Subagents' checklists were in the history.
        subscription.send(currentState(viewpoint, { ...joined.state, subagents: [] }));
        respond(openedAt(connection, subscription));
        subscription.start();
      }),
  },

  'session/resume': {
    role: 'viewer',
    handle: ({ sessionId, _meta, ...equipment }, { connection, respond }) =>
      attach(connection, sessionId, false, async (subscription) => {
        await equip(connection, { sessionId, ...equipment });
        const after = _meta?.acphub?.after;
        const from = await resumePoint(connection, subscription, after);
        respond(openedAt(connection, subscription, from?.seq, after && !from));
        if (!from) sendStateWithoutHistory(subscription);
        subscription.start(from);
      }),
  },

  '_acphub/attach': {
    role: 'viewer',
    handle: ({ sessionId, after, bytes }, { connection, journal, respond }) =>
      attach(connection, sessionId, true, async (subscription) => {
        const { seq, state } = subscription.joined;
        const from = await resumePoint(connection, subscription, after);
        const snapshot = from ? undefined : { state, ...(await readPage(journal, sessionId, seq, bytes)) };
        respond({ position: { journal: journal.id, seq: from?.seq ?? seq }, snapshot });
        subscription.start(from);
      }),
  },

  '_acphub/detach': { role: 'viewer', handle: ({ sessionId }, { connection }) => connection.detach(sessionId) },

  '_acphub/state': {
    role: 'viewer',
    async handle({ sessionId }, { directory, feeds }) {
      const [summary, { state, seq }] = await Promise.all([directory.get(sessionId), feeds.current(sessionId)]);
      if (!summary) throw sessionNotFound(sessionId);
      return { summary, state, seq };
    },
  },

  '_acphub/page': {
    role: 'viewer',
    handle: ({ sessionId, through, bytes }, { journal }) => readPage(journal, sessionId, through, bytes),
  },

  '_acphub/tool_call': {
    role: 'viewer',
    async handle({ sessionId, toolCallId, sub }, { journal, feeds, release }) {
      release();
      const { seq: through } = await feeds.current(sessionId);
      const call = await wholeCall(journal, sessionId, { toolCallId, sub, through });
      if (!call) throw new HubError(ErrorCode.notFound, `This session has no tool call "${toolCallId}".`);
      return { toolCall: call.update };
    },
  },
} satisfies Partial<Handlers>;
