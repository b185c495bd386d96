import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { Inbox } from './waiting.ts';

export const text = (value) => ({ type: 'text', text: value });
export const output = (value) => [{ type: 'content', content: text(value) }];
export const steps = (...statuses) =>
  statuses.map((status, index) => ({ content: `Step ${index + 1}`, priority: 'medium', status }));

export const YES_NO = [
  { optionId: 'yes', name: 'Yes', kind: 'allow_once' },
  { optionId: 'no', name: 'No', kind: 'reject_once' },
];

export const MODES = { currentModeId: 'default', availableModes: ['default', 'plan'].map((id) => ({ id, name: id })) };

export const TAKES_IMAGES = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: { promptCapabilities: { image: true } } }),
};

/** Asks with a form of these fields. */
export const question = (agent, properties) =>
  agent.request('elicitation/create', {
    sessionId: 'native',
    mode: 'form',
    message: 'Which?',
    requestedSchema: { type: 'object', properties },
  });

/** How a puppet answers unless its script says otherwise. A handler that returns nothing leaves the request open. */
const USUAL_ANSWERS = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true } }),
  'session/new': () => ({ sessionId: 'native', modes: MODES }),
  'session/load': () => ({ modes: MODES }),
  'session/set_mode': () => ({}),
  'session/set_model': () => ({}),
  'session/cancel': (_, agent) => agent.turn?.end('cancelled'),
};

/** The test's end of one agent process. */
class Puppet {
  received = [];
  /** The ids of its own requests that were answered. */
  responses = [];
  prompts = new Inbox();
  spawned = new Inbox();
  turn;
  #socket;
  #answers;
  #waiting = new Map();
  #nextId = 0;

  constructor(socket, answers, onStarted) {
    this.#socket = socket;
    this.#answers = { ...USUAL_ANSWERS, ...answers };
    socket.on('error', () => {});
    this.gone = new Promise((resolve) => socket.on('close', resolve));
    createInterface({ input: socket })
      .on('error', () => {})
      .on('line', (line) => {
        const message = JSON.parse(line);
        if (message.pid) onStarted(Object.assign(this, message));
        else if (message.spawned) this.spawned.put(message.spawned);
        else this.#receive(message);
      });
  }

  get methods() {
    return this.received.map(({ method }) => method);
  }

  send(message) {
    this.#socket.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  }

  async drained() {
    if (this.#socket.writableNeedDrain) await once(this.#socket, 'drain');
  }

  order(order, details) {
    this.#socket.write(`!${JSON.stringify({ order, ...details })}\n`);
  }

  update(sessionUpdate, fields, sessionId = 'native') {
    this.send({ method: 'session/update', params: { sessionId, update: { sessionUpdate, ...fields } } });
  }

  say(words, sessionId) {
    this.update('agent_message_chunk', { content: text(words) }, sessionId);
  }

  request(method, params) {
    const id = this.#nextId++;
    this.send({ id, method, params });
    return new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  /** Resolves to the chosen option's id, or to "cancelled". */
  async ask(title = 'Run it?', { sessionId = 'native', ...toolCall } = {}) {
    const params = { sessionId, toolCall: { toolCallId: `call-${title}`, title, ...toolCall }, options: YES_NO };
    const { outcome } = await this.request('session/request_permission', params);
    return outcome.optionId ?? outcome.outcome;
  }

  async #receive(message) {
    const { id, method, params } = message;
    if (!method) this.responses.push(id);
    if (!method) return this.#waiting.get(id)?.(message.result ?? message.error);
    this.received.push(message);
    if (method === 'session/prompt') {
      const reply = (outcome) => {
        this.turn = undefined;
        this.send({ id, ...outcome });
      };
      const end = (stopReason = 'end_turn') => reply({ result: { stopReason } });
      this.turn = { text: params.prompt[0].text, params, end, fail: (error) => reply({ error }) };
      this.prompts.put(this.turn);
    }
    try {
      const result = await this.#answers[method]?.(params, this);
      if (result && id !== undefined) this.send({ id, result });
    } catch (error) {
      this.send({ id, error: { code: error.code ?? -32603, message: error.message } });
    }
  }
}

/** Returns an inbox that gets a puppet for each agent process that the hub starts from `profile`. */
export async function startPuppets(folder, answers) {
  const puppets = new Inbox();
  const sockets = [];
  const path = join(folder, 'puppets.sock');
  const server = createServer((socket) => {
    sockets.push(socket);
    new Puppet(socket, answers, (puppet) => puppets.put(puppet));
  });
  await once(server.listen(path), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const profile = {
    driver: 'acp',
    command: process.execPath,
    args: [join(import.meta.dirname, 'puppet-process.mjs'), path],
  };
  return Object.assign(puppets, { profile });
}

/** Prompts, and returns the agent's side of the turn together with the client's. */
export async function begin(client, id, agent, words = 'go', meta = undefined) {
  const response = client.prompt(id, words, meta);
  response.catch(() => {});
  return { ...(await agent.prompts.next()), response };
}
