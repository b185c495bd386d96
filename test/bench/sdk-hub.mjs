// The straightforward hub on the official SDK: one SDK connection to the agent, one per client, history in memory.
// usage: node sdk-hub.mjs AGENT_COMMAND...
import { spawn } from 'node:child_process';
import { createServer } from 'node:http';
import { Readable, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import { createNodeWebSocketUpgradeHandler } from '@agentclientprotocol/sdk/experimental/node';
import { AcpServer } from '@agentclientprotocol/sdk/experimental/server';
import { WebSocketServer } from 'ws';

const [command, ...args] = process.argv.slice(2);
const sessions = new Map();

async function newSession({ params, client }) {
  const child = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const session = { history: [], clients: new Set([client]) };
  const connection = acp
    .client({ name: 'sdk-hub' })
    .onNotification('session/update', ({ params }) => {
      session.history.push(params);
      for (const each of session.clients)
        each.notify('session/update', params).catch(() => session.clients.delete(each));
    })
    .connect(acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  session.agent = connection.agent;
  await session.agent.request('initialize', { protocolVersion: 1, clientCapabilities: {} });
  const created = await session.agent.request('session/new', params);
  sessions.set(created.sessionId, session);
  return created;
}

async function loadSession({ params, client }) {
  const session = sessions.get(params.sessionId);
  for (const entry of session.history) await client.notify('session/update', entry);
  session.clients.add(client);
  return {};
}

const agent = acp
  .agent({ name: 'sdk-hub' })
  .onRequest('initialize', () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true } }))
  .onRequest('session/new', newSession)
  .onRequest('session/load', loadSession)
  .onRequest('session/prompt', ({ params }) => sessions.get(params.sessionId).agent.request('session/prompt', params));

const server = createServer()
  .on('upgrade', createNodeWebSocketUpgradeHandler(new AcpServer({ agent }), new WebSocketServer({ noServer: true })))
  .listen(0, '127.0.0.1', () => console.log(JSON.stringify({ acp: `ws://127.0.0.1:${server.address().port}/acp` })));
