// acp-multiplex as a hub to compare with. It is one process for each agent, with one client on stdio and the rest on a socket.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { atRest, endAtExit, FLOOD_AGENT, newPlace } from './hubs.mjs';
import { connectStreams } from './load-client.mjs';

/** Linux gives each thread's CPU time in nanoseconds. */
function usageOf({ pid }) {
  const read = (file) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
  const nanos = readdirSync(`/proc/${pid}/task`).map((id) => Number.parseInt(read(`task/${id}/schedstat`), 10));
  return {
    cpuMicros: nanos.reduce((sum, each) => sum + each) / 1000,
    rss: /VmRSS:\s*(\d+)/.exec(read('status'))[1] * 1024,
  };
}

export function startMultiplex(binary) {
  const place = newPlace();
  const children = new Set();
  const usage = () => {
    const each = [...children].map(usageOf);
    const sum = (name) => each.reduce((total, one) => total + one[name], 0);
    return { cpuMicros: sum('cpuMicros'), rss: sum('rss') };
  };
  const end = (child) => children.delete(child) && child.kill();

  async function openSession(count) {
    const env = { ...place.env, XDG_RUNTIME_DIR: place.root };
    const child = endAtExit(spawn(binary, FLOOD_AGENT, { env, stdio: ['pipe', 'pipe', 'ignore'] }));
    children.add(child);
    const first = connectStreams(child.stdout, child.stdin);
    await first.request('initialize', { protocolVersion: 1, clientCapabilities: {} });
    const { sessionId } = await first.request('session/new', { cwd: place.cwd, mcpServers: [] });
    const connectAnother = async () => {
      const socket = connect(join(place.root, 'acp-multiplex', `${child.pid}.sock`));
      const client = connectStreams(socket, socket);
      // It replays the handshake to a client that has joined.
      await once(socket, 'data');
      return client;
    };
    const others = await Promise.all(Array.from({ length: count - 1 }, connectAnother));
    return { sessionId, clients: [first, ...others], close: () => end(child) };
  }

  return {
    name: 'acp-multiplex',
    place,
    openSession,
    usage,
    usageAtRest: () => atRest(usage),
    stop: () => [...children].forEach(end),
  };
}
