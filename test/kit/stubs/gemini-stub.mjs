// A scripted stand-in for the Gemini API, enough to drive the real Gemini CLI on loopback.
// No dependencies; Node 20 or later.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sendJson, startStubServer } from './server.mjs';

/**
 * Starts the stub. `respond(request)` (may be async) scripts one model response and returns
 * either an HTTP error, `{ status, body? }`, or an array of parts, each streamed as one event:
 *
 *   { text }   { thought }   { call, args }   { hang: true }     any of them with `delayMs`
 *
 * `request` is `{ path, model, action, headers, body, userText, toolOutput }`. `action` is
 * "streamGenerateContent" for a turn and "generateContent" for the CLI's own side questions.
 */
export async function startGeminiStub(respond) {
  const requests = [];

  async function handle(req, res) {
    const chunks = [];
    for await (const chunk of req) chunks.push(chunk);
    const [, model, action] = req.url.match(/\/models\/([^:]+):(\w+)/) ?? [];
    if (!action) return sendError(res, { status: 404 });
    const body = JSON.parse(Buffer.concat(chunks).toString());
    const parts = body.contents?.at(-1)?.parts ?? [];
    const request = {
      path: req.url,
      model,
      action,
      headers: req.headers,
      body,
      userText: parts.findLast((part) => part.text)?.text ?? '',
      toolOutput: parts.findLast((part) => part.functionResponse)?.functionResponse.response,
    };
    requests.push(request);
    if (action === 'countTokens') return sendJson(res, 200, { totalTokens: 100 });

    const reply = await respond(request);
    if (!Array.isArray(reply)) return sendError(res, reply);
    if (action === 'generateContent') return sendJson(res, 200, candidate(reply, true));
    res.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const [index, spec] of reply.entries()) {
      if (spec.delayMs) await sleep(spec.delayMs);
      if (spec.hang || res.destroyed) return;
      res.write(`data: ${JSON.stringify(candidate([spec], index === reply.length - 1))}\n\n`);
    }
    res.end();
  }

  const server = await startStubServer(handle, (res, message) => sendJson(res, 400, { error: { code: 400, message } }));
  return { ...server, requests };
}

/** Makes `dir` a home directory whose Gemini CLI talks to `url`; returns the env to add to PATH. */
export function writeGeminiHome(dir, url) {
  mkdirSync(join(dir, '.gemini'), { recursive: true });
  const settings = {
    security: { auth: { selectedType: 'gemini-api-key' } },
    privacy: { usageStatisticsEnabled: false },
  };
  writeFileSync(join(dir, '.gemini', 'settings.json'), JSON.stringify(settings, null, 2));
  return { HOME: dir, GEMINI_API_KEY: 'made-up-key', GOOGLE_GEMINI_BASE_URL: url };
}

function candidate(specs, last) {
  const parts = specs.map((spec) => {
    if (spec.call) return { functionCall: { name: spec.call, args: spec.args ?? {} } };
    return spec.thought ? { text: spec.thought, thought: true } : { text: spec.text };
  });
  const content = { role: 'model', parts };
  if (!last) return { candidates: [{ content }] };
  return {
    candidates: [{ content, finishReason: 'STOP' }],
    usageMetadata: { promptTokenCount: 100, candidatesTokenCount: 20, totalTokenCount: 120 },
  };
}

function sendError(res, { status, body }) {
  sendJson(res, status, body ?? { error: { code: status, message: `stub: HTTP ${status}` } });
}
