import { once } from 'node:events';
import { reduce, summarize, Transcript } from '@acphub/protocol';
import { methodParams } from '@acphub/protocol/methods';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { acpDriver } from '../../packages/agents/src/acp/driver.ts';
import { claudeDriver } from '../../packages/agents/src/claude/driver.ts';
import { codexDriver } from '../../packages/agents/src/codex/driver.ts';
import { wellFormed } from '../../packages/agents/src/well-formed.ts';
import { audienceOf } from '../../packages/gateway/src/projection/audience.ts';
import { project } from '../../packages/gateway/src/projection/project.ts';
import { EVERYTHING } from '../kit/acp-client.ts';
import { puppetSession } from '../kit/hub.ts';
import { mutator } from '../kit/mutation.ts';
import { text } from '../kit/puppets.ts';
import { newStep, play, Rig, readRecording, recordingsOf } from '../kit/recordings.ts';
import { breach } from '../kit/schema.ts';
import { Inbox } from '../kit/waiting.ts';

const SEED = Number(process.env.SEED ?? 2027);

test('the gateway answers every mutated request, never with an internal error, and goes on working', async () => {
  const { hub, a, id } = await puppetSession({ 'session/prompt': (_, agent) => agent.turn.end() });
  const socket = new WebSocket(hub.acp, {
    headers: { authorization: `Bearer ${(await hub.invite('approver', id)).token}` },
  });
  const responses = new Inbox();
  socket.on('message', (data) => JSON.parse(data).method ?? responses.put(JSON.parse(data)));
  onTestFinished(() => socket.terminate());
  await once(socket, 'open');
  const exchange = (method, params) =>
    socket.send(JSON.stringify({ jsonrpc: '2.0', id: 1, method, params })) ?? responses.next();
  await exchange('initialize', { protocolVersion: 1 });

  const position = a.created._meta.acphub.position;
  const everything = {
    ...{
      protocolVersion: 1,
      clientCapabilities: EVERYTHING,
      sessionId: id,
      cwd: hub.cwd,
      cursor: '1/a',
      matching: 'a',
      limit: 5,
    },
    ...{
      prompt: [text('hi')],
      promptId: 'p',
      index: 0,
      key: 'k',
      steer: true,
      modeId: 'plan',
      configId: 'mode',
      value: 'plan',
    },
    ...{
      title: 't',
      askId: 'a',
      answer: { action: 'accept', content: { a: 1 } },
      toolCallId: 'c',
      query: 'hi',
      through: 3,
      bytes: 9,
      away: true,
    },
    after: position,
    _meta: { acphub: { after: position, key: 'k2' } },
  };
  const property = fc.asyncProperty(fc.constantFrom(...Object.keys(methodParams)), mutator, async (method, mutate) => {
    const used = Object.fromEntries(Object.entries(everything).filter(([name]) => name in methodParams[method].shape));
    const { error } = await exchange(method, mutate(used));
    expect(error?.code, error?.message).not.toBe(-32603);
  });
  await fc.assert(property, { seed: SEED, numRuns: 2000 });
  expect(await a.prompt(id, 'still there')).toMatchObject({ stopReason: 'end_turn' });
  expect(hub.log).not.toContain('"level":50');
});

describe('whatever a driver makes of a mutated message, the session takes it and clients get valid ACP', () => {
  /** As the connection runs a driver: a message that makes it throw is skipped, and what it emits is checked. */
  function mutating(driver, pick, mutate) {
    let index = 0;
    return {
      ...driver,
      receive(wire, message) {
        const emitted = [];
        try {
          driver.receive(
            { ...wire, emit: (event) => emitted.push(event) },
            index++ % 7 === pick ? mutate(message) : message,
          );
        } catch {}
        for (const event of emitted.flatMap((each) => wellFormed(each) ?? [])) wire.emit(event);
      },
      command(wire, command) {
        try {
          driver.command(wire, command);
        } catch {}
      },
    };
  }

  function playAcp(driver) {
    const rig = new Rig(driver, 'gemini');
    const update = (sessionUpdate, fields, sessionId) => ({
      method: 'session/update',
      params: { sessionId, update: { sessionUpdate, ...fields } },
    });
    const recorded = readRecording('gemini', 'gemini-acp').flatMap(({ dir, msg }) => (dir === 'out' ? msg : []));
    for (const message of [
      ...recorded,
      update('subagent_update', { sessionId: 'child', title: 'Child', state: { state: 'running' } }),
      update(
        'plan',
        { entries: [{ content: 'a', status: 'in_progress', priority: 'low', _meta: { acphub: { activeForm: 'b' } } }] },
        'child',
      ),
      update('plan', {
        entries: [{ content: 'a', status: 'in_progress', priority: 'low', _meta: { acphub: { activeForm: 'b' } } }],
      }),
      update('tool_call', {
        toolCallId: 't',
        title: 'todowrite',
        status: 'completed',
        rawInput: { todos: [{ content: 'a' }] },
      }),
      update('tool_call', {
        toolCallId: 'o',
        title: 'Out',
        content: [{ type: 'content', content: text('a'), _meta: { acphub: { omitted: 3 } } }],
      }),
      update('plan_update', { plan: { type: 'markdown', planId: 'p', content: '# P' } }),
      {
        id: 9,
        method: 'elicitation/create',
        params: { mode: 'form', message: 'm', requestedSchema: { properties: { a: { type: 'string', enum: ['x'] } } } },
      },
    ]) {
      rig.receive(message);
    }
    return rig;
  }

  test.each([
    ['claude', claudeDriver],
    ['codex', codexDriver],
    ['gemini', acpDriver],
  ])('%s', (agent, driver) => {
    const property = fc.property(fc.constantFrom(...recordingsOf(agent)), fc.nat(6), mutator, (name, pick, mutate) => {
      const mutated = mutating(driver, pick, mutate);
      const { events } = (agent === 'gemini' ? playAcp(mutated) : play(mutated, agent, name)).step;
      let { state } = newStep();
      for (const event of JSON.parse(JSON.stringify(events))) {
        const before = state;
        state = reduce(state, event);
        summarize({}, state);
        for (const capabilities of [{}, { ...EVERYTHING, _meta: { terminal_output: true } }]) {
          for (const { update } of project(
            { sessionId: 's', audience: audienceOf(capabilities) },
            event,
            before,
            state,
          )) {
            expect(breach('SessionUpdate', JSON.parse(JSON.stringify(update)))).toBeUndefined();
          }
        }
      }
      new Transcript(events);
      expect(Object.keys(Object.prototype)).toEqual([]);
    });
    fc.assert(property, { seed: SEED, numRuns: 1500, endOnFailure: true });
  });
});
