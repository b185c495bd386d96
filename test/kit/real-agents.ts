// Hubs whose real agents talk to a scripted model on loopback, with a made-up key.
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { usesOldestAgents } from './binaries.mjs';
import { TestHub } from './hub.ts';
import { claudeEnv, startAnthropicStub } from './stubs/anthropic-stub.mjs';
import { startGeminiStub, writeGeminiHome } from './stubs/gemini-stub.mjs';
import { startResponsesStub, writeCodexHome } from './stubs/responses-stub.mjs';

/** A model that gives these replies in turn. A function among them is called with the request. */
class Script {
  main = [];
  subagent = [];

  constructor(otherwise) {
    this.otherwise = otherwise;
  }

  plays(...replies) {
    this.main.push(...replies);
  }

  reply(request, forSubagent) {
    const reply = (forSubagent ? this.subagent : this.main).shift() ?? this.otherwise;
    return typeof reply === 'function' ? reply(request) : reply;
  }
}

async function attachStub(hub, script, starting, environment) {
  const stub = await starting;
  onTestFinished(() => stub.close());
  Object.assign(hub.env, environment(stub.url), { PATH: hub.env.PATH });
  return Object.assign(script, { requests: stub.requests, port: Number(new URL(stub.url).port) });
}

export function addClaude(hub) {
  // Some releases start in auto mode unless they are told otherwise.
  if (usesOldestAgents) hub.configure({ agents: { claude: { args: ['--permission-mode', 'default'] } } });
  const script = new Script('Done.');
  const starting = startAnthropicStub((request) => script.reply(request, request.agentId));
  return attachStub(hub, script, starting, (url) => claudeEnv(url, hub.userHome));
}

export function addCodex(hub) {
  const script = new Script([{ text: 'Done.' }]);
  const starting = startResponsesStub((request) =>
    script.reply(request, request.headers['x-openai-subagent'] === 'collab_spawn'),
  );
  return attachStub(hub, script, starting, (url) => writeCodexHome(hub.userHome, url));
}

export function addGemini(hub) {
  const script = new Script([{ text: 'Done.' }]);
  const routing = [
    { text: '{"complexity_reasoning":"x","complexity_score":1,"reasoning":"x","model_choice":"flash"}' },
  ];
  const starting = startGeminiStub((request) =>
    request.action === 'generateContent' ? routing : script.reply(request),
  );
  return attachStub(hub, script, starting, (url) => writeGeminiHome(hub.userHome, url));
}

export const STUBS = { claude: addClaude, codex: addCodex, gemini: addGemini };

/** A hub with no settings, a session of a real agent, and the client that made it. */
export async function realSession(agent, { capabilities, prepare, session } = {}) {
  const hub = new TestHub();
  const model = await STUBS[agent](hub);
  await prepare?.(hub);
  await hub.start();
  const a = await hub.connect({ capabilities });
  return { hub, model, a, id: await a.create(agent, session) };
}

export const tool = (name, input = {}) => ({ type: 'tool_use', name, input });

/** Codex's models call tools from JavaScript. */
export const exec = (name, argument) => [
  { custom: 'exec', input: `text(await tools.${name}(${JSON.stringify(argument)}))` },
];

export const bash = (command) => tool('Bash', { command, description: 'Run it' });
export const shell = (cmd, more) => exec('exec_command', { cmd, ...more });
export const escalated = (cmd, more) =>
  shell(cmd, { sandbox_permissions: 'require_escalated', justification: 'May I?', ...more });

/** The body of the latest request of a turn, as JSON. */
export const lastRequest = (model) =>
  JSON.stringify(model.requests.findLast(({ kind = 'turn' }) => kind === 'turn').body);

export const mcpServer = (secret) => ({
  name: 'vault',
  command: process.execPath,
  args: [join(import.meta.dirname, 'mcp-server.mjs')],
  env: [{ name: 'VAULT_SECRET', value: secret }],
});

export const PIXEL = {
  type: 'image',
  mimeType: 'image/png',
  data: 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==',
};
