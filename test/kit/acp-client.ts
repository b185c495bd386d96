import { Readable, Writable } from 'node:stream';
import { createWebSocketStream } from '@agentclientprotocol/sdk/experimental/ws-client';
import * as acp from '@agentclientprotocol/sdk/unstable';
import { expect, onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { messageBreach } from './schema.ts';
import { Inbox, Watchable } from './waiting.ts';

export const EVERYTHING = {
  plan: {},
  subagents: {},
  elicitation: { form: {} },
  session: { notices: {}, compaction: {}, configOptions: { boolean: {} } },
};

/** The capability that each optional kind of message needs. */
const NEEDS = {
  plan_update: (has) => has.plan,
  plan_removed: (has) => has.plan,
  subagent_update: (has) => has.subagents,
  notice: (has) => has.session?.notices,
  compaction_update: (has) => has.session?.compaction,
  compaction_summary_chunk: (has) => has.session?.compaction,
  'elicitation/create': (has) => has.elicitation?.form,
};

/** What an editor would show after these updates. It is written apart from the hub's fold, in order to check it. */
export function screenOf(notifications) {
  const sessions = {};
  for (const { sessionId, update } of notifications) {
    sessions[sessionId] ??= { items: [], plan: [] };
    const session = sessions[sessionId];
    const { sessionUpdate: kind, _meta, ...fields } = update;
    const upsert = (key, values) => {
      const item = session.items.find((each) => each.key === key) ?? session.items[session.items.push({ key }) - 1];
      Object.assign(item, values);
    };
    if (kind.endsWith('_chunk') && !_meta?.acphub?.notice) {
      const last = session.items.at(-1);
      if (last?.kind === kind && last.id === update.messageId) last.text += update.content.text ?? '';
      else session.items.push({ kind, id: update.messageId, text: update.content.text ?? '' });
    } else if (kind.startsWith('tool_call')) upsert(`call ${update.toolCallId}`, fields);
    else if (kind === 'subagent_update') upsert(`child ${update.sessionId}`, fields);
    else if (kind === 'compaction_update') upsert(`compaction ${update.compactionId}`, fields);
    else if (kind === 'plan_update') upsert(`plan ${update.plan.planId}`, update.plan);
    else if (kind === 'plan_removed')
      session.items = session.items.filter(({ key }) => key !== `plan ${update.planId}`);
    else if (kind === 'plan') session.plan = update.entries;
  }
  return sessions;
}

/** The official SDK's client. It keeps all that it receives, and fails the test if any of it breaks the protocol. */
class AcpClient extends Watchable {
  messages = [];
  /** Each has `params`, `answer(result)`, `choose(optionId)`, and `withdrawn`, a promise. */
  asks = new Inbox();
  #breaches = [];
  #cwd;

  constructor(stream, { capabilities, cwd }) {
    super();
    this.#cwd = cwd;
    const methods = new Map();
    const tap = (inspect) =>
      new TransformStream({
        transform(message, controller) {
          inspect(message);
          controller.enqueue(message);
        },
      });
    const outgoing = tap(({ id, method }) => method && methods.set(id, method));
    outgoing.readable.pipeTo(stream.writable).catch(() => {});
    const incoming = tap((message) => {
      const kind = message.params?.update?.sessionUpdate ?? message.method;
      const breach =
        NEEDS[kind] && !NEEDS[kind](capabilities)
          ? `${kind} was not advertised`
          : messageBreach(message, methods.get(message.id));
      if (breach) this.#breaches.push(breach);
      this.messages.push(message.method ? message : { ...message, to: methods.get(message.id) });
      this.changed();
    });

    const hold = ({ method, params, signal }) =>
      new Promise((answer, fail) => {
        const withdrawn = new Promise((resolve) => signal.addEventListener('abort', resolve));
        const choose = (optionId) => answer({ outcome: { outcome: 'selected', optionId } });
        this.asks.put({ method, params, answer, fail, choose, withdrawn });
      });
    this.connection = acp
      .client({ name: 'test' })
      .onNotification('session/update', () => {})
      .onRequest('session/request_permission', hold)
      .onRequest('elicitation/create', hold)
      .connect({ writable: outgoing.writable, readable: stream.readable.pipeThrough(incoming) });
    onTestFinished(() => {
      this.close();
      expect(this.#breaches).toEqual([]);
    });
  }

  get notifications() {
    return this.messages.filter(({ method }) => method === 'session/update').map(({ params }) => params);
  }

  updates(kind, sessionId) {
    return this.notifications
      .filter((each) => each.update.sessionUpdate === kind && (sessionId === undefined || each.sessionId === sessionId))
      .map(({ update }) => update);
  }

  text(kind = 'agent_message_chunk', sessionId = undefined) {
    return this.updates(kind, sessionId)
      .filter(({ _meta }) => !_meta?.acphub?.notice)
      .map(({ content }) => content.text)
      .join('');
  }

  /** What the client was told beside the conversation, in whichever form it takes that. */
  get remarks() {
    return this.notifications.flatMap(({ update: { sessionUpdate, title, description, content, _meta } }) => {
      if (sessionUpdate === 'notice') return description ? `${title}: ${description}` : title;
      return _meta?.acphub?.notice ? content.text.trim() : [];
    });
  }

  /** Resolves to the first remark that matches. */
  isTold(pattern) {
    return this.until(() => this.remarks.find((text) => pattern.test(text)));
  }

  /** Each checklist that was sent, as lines such as "completed Write the tests". */
  plans(sessionId) {
    return this.updates('plan', sessionId).map(({ entries }) =>
      entries.map(({ status, content }) => `${status} ${content}`),
    );
  }

  get screen() {
    return screenOf(this.notifications);
  }

  calls(sessionId) {
    return this.screen[sessionId]?.items.filter(({ toolCallId }) => toolCallId) ?? [];
  }

  sees(words) {
    return this.until(() => this.text().includes(words));
  }

  request(method, params) {
    return this.connection.agent.request(method, params);
  }

  async create(agent, extra) {
    this.created = await this.request('session/new', {
      cwd: this.#cwd,
      mcpServers: [],
      _meta: { acphub: { agent } },
      ...extra,
    });
    return this.created.sessionId;
  }

  load(sessionId) {
    return this.request('session/load', { sessionId, cwd: this.#cwd, mcpServers: [] });
  }

  resume(sessionId, after) {
    return this.request('session/resume', { sessionId, cwd: this.#cwd, _meta: { acphub: { after } } });
  }

  prompt(sessionId, words, acphub) {
    const prompt = typeof words === 'string' ? [{ type: 'text', text: words }] : words;
    return this.request('session/prompt', { sessionId, prompt, _meta: acphub && { acphub } });
  }

  cancel(sessionId) {
    return this.connection.agent.notify('session/cancel', { sessionId });
  }

  set(sessionId, configId, value) {
    return this.request('session/set_config_option', { sessionId, configId, value });
  }

  /** Resolves once the hub has dealt with what this client sent for the session, and sent it all that is committed. */
  sync(sessionId) {
    return this.request('_acphub/state', { sessionId });
  }

  close() {
    this.connection.close();
  }
}

async function initialize(stream, { capabilities = {}, clientInfo, cwd }) {
  const client = new AcpClient(stream, { capabilities, cwd });
  client.initialized = await client.request('initialize', {
    protocolVersion: 1,
    clientCapabilities: capabilities,
    clientInfo,
  });
  return client;
}

/** With `load`, the client has loaded that session. */
export async function connectAcp({ url, token, load, headers, ...options }) {
  const client = await initialize(
    createWebSocketStream(url, { WebSocket, headers: { Authorization: `Bearer ${token}`, ...headers } }),
    options,
  );
  if (load) client.loaded = await client.load(load);
  return client;
}

/** An editor that has spawned `acphub acp`. */
export async function spawnEditor(hub, { args = [], ...options } = {}) {
  const bridge = hub.cli(['acp', ...args], { stdin: 'pipe', buffer: { stdout: false } });
  onTestFinished(async () => {
    bridge.kill();
    await bridge;
  });
  const stream = acp.ndJsonStream(Writable.toWeb(bridge.stdin), Readable.toWeb(bridge.stdout));
  return Object.assign(await initialize(stream, { cwd: hub.cwd, ...options }), { bridge });
}
