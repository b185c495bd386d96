// The floor for any hub in Node: it forwards the agent's lines to every client, and parses and stores nothing.
// usage: node relay.mjs AGENT_COMMAND...
import { spawn } from 'node:child_process';
import { Sender, WebSocketServer } from 'ws';

const [command, ...args] = process.argv.slice(2);
const agent = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'] });
const sockets = new Set();
const frame = (line) => Sender.frame(Buffer.from(line), { fin: true, opcode: 1, mask: false });

let partial = '';
agent.stdout.setEncoding('utf8').on('data', (text) => {
  const lines = (partial + text).split('\n');
  partial = lines.pop();
  const frames = Buffer.concat(lines.flatMap(frame));
  for (const socket of sockets) socket.write(frames);
});

const server = new WebSocketServer({ host: '127.0.0.1', port: 0 }, () =>
  console.log(JSON.stringify({ acp: `ws://127.0.0.1:${server.address().port}/acp` })),
);
server.on('connection', (client, { socket }) => {
  sockets.add(socket);
  client.on('close', () => sockets.delete(socket)).on('error', () => {});
  client.on('message', (data) => {
    const { id, method } = JSON.parse(data);
    if (method === 'session/load') client.send(JSON.stringify({ jsonrpc: '2.0', id, result: {} }));
    else agent.stdin.write(`${data}\n`);
  });
});
