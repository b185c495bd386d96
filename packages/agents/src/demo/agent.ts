// The demo agent: an ACP agent on stdio that plays one script. It calls no model and touches no file.
import { randomUUID } from 'node:crypto';
import { Readable, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk/unstable';
import { playDemo } from './script.ts';

let turn: AbortController | undefined;

acp
  .agent({ name: 'acphub-demo' })
  .onRequest('initialize', () => ({
    protocolVersion: 1,
    agentInfo: { name: 'acphub-demo', title: 'Demo (scripted)', version: '1' },
    agentCapabilities: { sessionCapabilities: { resume: {} } },
  }))
  .onRequest('session/new', () => ({ sessionId: randomUUID() }))
  .onRequest('session/resume', () => ({}))
  .onNotification('session/cancel', () => turn?.abort())
  .onRequest('session/prompt', async ({ params, client }) => {
    turn = new AbortController();
    const { signal } = turn;
    try {
      await playDemo(client, params.sessionId, signal);
      return { stopReason: 'end_turn' };
    } catch (error) {
      if (signal.aborted) return { stopReason: 'cancelled' };
      throw error;
    }
  })
  .connect(
    acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>),
  );
