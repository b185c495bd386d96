import { posix } from 'node:path';
import {
  type acp,
  ErrorCode,
  type Host,
  HubError,
  inheritable,
  type ListQuery,
  mayCreateSessions,
} from '@acphub/protocol';
import { scopedId } from '../access/tokens.ts';
import { listFor, watchOverview, withPresence } from '../delivery/overview.ts';
import { audienceOf } from '../projection/audience.ts';
import type { Connection } from '../transport/client-connection.ts';
import type { Handlers } from './define.ts';

const LIST_PAGE = 50;

function parseCursor(cursor: string) {
  const [, updatedAt, id] = /^(\d+)\/(.+)$/.exec(cursor) ?? [];
  if (id) return { updatedAt: Number(updatedAt), id };
  throw new HubError(
    ErrorCode.invalidParams,
    'That cursor is not from this hub. Pass the "nextCursor" of the page before.',
  );
}

/** One way to log in for each agent that this client may start. Its id is the agent's name. */
async function authMethodsFor({ person, services, caller, defaultAgent }: Connection): Promise<acp.AuthMethod[]> {
  if (!caller.unattended || !mayCreateSessions(person)) return [];
  // A mistake in the configuration is reported when a session is made.
  const agents = await services.host.agents(caller).catch(() => []);
  return agents
    .filter(({ name, installed }) => name !== 'demo' && (defaultAgent ? name === defaultAgent : installed))
    .map(({ name, login = `acphub login ${name}` }) => ({
      id: name,
      name: `Log in to ${name}`,
      description: `Run \`${login}\` in a terminal on the machine where it runs.`,
    }));
}

async function folderQuery(host: Host, cwd: string | null | undefined): Promise<Pick<ListQuery, 'cwd' | 'aliases'>> {
  return cwd ? { cwd, aliases: [posix.join(cwd, '.'), ...(await host.realPaths(cwd))] } : {};
}

/** The connections that are being sent the overview's changes. */
const watching = new WeakSet<object>();

export const hubMethods = {
  initialize: {
    role: 'viewer',
    async handle({ clientCapabilities, clientInfo, _meta }, { connection, version, url, notice, journal }) {
      const { person } = connection;
      const { clientId, agent, env, attended } = _meta?.acphub ?? {};
      connection.defaultAgent = agent ?? connection.defaultAgent;
      connection.caller = {
        env: connection.local && env ? inheritable(env) : undefined,
        unattended: !attended,
        person,
      };
      connection.initialized = true;
      connection.audience = audienceOf(clientCapabilities, clientInfo);
      if (clientId) connection.author = { ...connection.author, client: scopedId(person.id, clientId) };
      return {
        protocolVersion: 1,
        agentInfo: { name: 'acphub', version },
        authMethods: await authMethodsFor(connection),
        agentCapabilities: {
          loadSession: true,
          promptCapabilities: { image: true, embeddedContext: true },
          mcpCapabilities: { http: true, sse: true },
          // No `close`: editors send it when a tab closes, and leaving never stops work.
          sessionCapabilities: { list: {}, delete: {}, resume: {}, fork: {}, title: {}, additionalDirectories: {} },
        },
        _meta: {
          acphub: {
            person,
            client: connection.author.client,
            url,
            version,
            journal: journal.id,
            notice: person.role === 'owner' ? notice : undefined,
          },
        },
      };
    },
  },

  authenticate: {
    role: 'approver',
    hubWide: true,
    handle: ({ methodId }, { host, connection }) => host.checkLogin(methodId, connection.caller),
  },

  'session/list': {
    role: 'viewer',
    async handle({ cwd, cursor }, { connection, directory, host }) {
      const query = {
        ...(await folderQuery(host, cwd)),
        archived: false,
        after: cursor ? parseCursor(cursor) : undefined,
        limit: LIST_PAGE + 1,
      };
      const found = await listFor(directory, connection.person, query);
      const last = found.length > LIST_PAGE ? found[LIST_PAGE - 1] : undefined;
      return {
        sessions: found.slice(0, LIST_PAGE).map(({ id, cwd: own, worktree, name, updatedAt, agent, status }) => ({
          sessionId: id,
          // Editors keep only the sessions whose folder is exactly theirs.
          cwd: cwd ?? worktree?.project ?? own,
          title: name,
          updatedAt: new Date(updatedAt).toISOString(),
          _meta: { acphub: { agent, status } },
        })),
        nextCursor: last && `${last.updatedAt}/${last.id}`,
      };
    },
  },

  '_acphub/sessions': {
    role: 'viewer',
    async handle({ watch, cwd, ...wanted }, { connection, directory, host, respond }) {
      // An archived session is still found by its name.
      const query = {
        ...wanted,
        ...(await folderQuery(host, cwd)),
        archived: wanted.archived ?? (wanted.matching ? undefined : false),
      };
      const beginSending = watch && !watching.has(connection) ? watchOverview(connection, query) : undefined;
      if (watch) watching.add(connection);
      try {
        respond({ sessions: await withPresence(directory, await listFor(directory, connection.person, query)) });
      } finally {
        beginSending?.();
      }
    },
  },

  '_acphub/agents': {
    role: 'approver',
    hubWide: true,
    handle: async (_, { host, connection }) => ({ agents: await host.agents(connection.caller) }),
  },
  '_acphub/ping': { role: 'viewer', handle: () => ({}) },
  '_acphub/away': { role: 'viewer', handle: ({ away, answers }, { connection }) => connection.setAway(away, answers) },

  '_acphub/processes': { role: 'owner', handle: (_, { processes }) => processes() },
  '_acphub/disk': { role: 'owner', handle: (_, { diskUse }) => diskUse() },
  '_acphub/stop': {
    role: 'owner',
    handle({ wait }, { respond, stop }) {
      respond({});
      stop(wait);
    },
  },
} satisfies Partial<Handlers>;
