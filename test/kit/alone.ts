// The real agents with no hub, behind the least client that can allow their requests. It shares no code with the drivers.
import { createInterface } from 'node:readline';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { Inbox } from './waiting.ts';

function start(hub, command, args, { cwd = hub.cwd, env }, onMessage) {
  const child = execa(command, args, {
    cwd,
    env: { ...hub.env, PWD: cwd, ...env },
    extendEnv: false,
    reject: false,
    buffer: false,
  });
  const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  createInterface({ input: child.stdout }).on('line', (line) => onMessage(JSON.parse(line), send));
  onTestFinished(() => child.kill());
  async function end() {
    child.stdin.end();
    await child;
  }
  return { send, end };
}

/** Runs the prompts in one Claude Code, and resolves to the requests that it raised. */
export async function claudeAlone(hub, prompts, place = {}) {
  const [requests, results] = [[], new Inbox()];
  const args = [
    '-p',
    '--verbose',
    '--input-format',
    'stream-json',
    '--output-format',
    'stream-json',
    '--permission-prompt-tool',
    'stdio',
  ];
  const env = { CLAUDE_CODE_ENABLE_TODO_TOOLS: '1', ...place.env };
  const { send, end } = start(hub, 'claude', args, { ...place, env }, ({ type, request, request_id }, send) => {
    if (type === 'result') results.put(type);
    if (type !== 'control_request') return;
    requests.push(request.input.command ?? request.tool_name);
    const response = { behavior: 'allow', updatedInput: request.input };
    send({ type: 'control_response', response: { subtype: 'success', request_id, response } });
  });
  for (const text of prompts) {
    send({ type: 'user', message: { role: 'user', content: [{ type: 'text', text }] }, parent_tool_use_id: null });
    await results.next();
  }
  await end();
  return requests;
}

export async function codexAppServer(hub, place = {}) {
  const [requests, turns, waiting] = [[], new Inbox(), new Map()];
  const args = ['app-server', '-c', 'tools.update_plan.enabled=true'];
  const { send, end } = start(hub, 'codex', args, place, ({ id, method, params, result, error }, send) => {
    if (method === 'turn/completed') turns.put(params.turn);
    if (id === undefined) return;
    if (!method) return waiting.get(id)(result ?? { error });
    requests.push(params.command ?? method);
    send({ id, result: method.startsWith('mcpServer') ? { action: 'accept', content: {} } : { decision: 'accept' } });
  });
  const request = (method, params) =>
    new Promise((resolve) => {
      const id = `alone-${waiting.size}`;
      waiting.set(id, resolve);
      send({ id, method, params });
    });
  await request('initialize', {
    clientInfo: { name: 'acphub', version: '1' },
    capabilities: { experimentalApi: true },
  });
  send({ method: 'initialized' });
  async function prompt(threadId, text) {
    await request('turn/start', { threadId, input: [{ type: 'text', text }] });
    return turns.next();
  }
  return { request, prompt, requests, end };
}

export async function codexAlone(hub, prompts, place = {}) {
  const { request, prompt, requests, end } = await codexAppServer(hub, place);
  const { thread, model } = await request('thread/start', { cwd: place.cwd ?? hub.cwd });
  // Its own terminal names the mode too, which adds that mode's instructions.
  const collaborationMode = {
    mode: 'default',
    settings: { model, reasoning_effort: null, developer_instructions: null },
  };
  await request('thread/settings/update', { threadId: thread.id, collaborationMode });
  for (const text of prompts) await prompt(thread.id, text);
  await end();
  return requests;
}
