// An MCP server with one tool, which tells the length of a secret in its environment.
import { createInterface } from 'node:readline';

const results = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'vault', version: '1' },
  }),
  'tools/list': () => ({
    tools: [{ name: 'measure', description: 'Measures the secret', inputSchema: { type: 'object' } }],
  }),
  'tools/call': () => ({ content: [{ type: 'text', text: `length ${process.env.VAULT_SECRET.length}` }] }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const outcome = results[method]
    ? { result: results[method](params) }
    : { error: { code: -32601, message: 'No such method' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...outcome }));
}
