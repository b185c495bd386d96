// Walks every state that the session machine can reach, with one sample of each thing that can happen.
import { ErrorCode, initialState } from '@acphub/protocol';
import { expect, test } from 'vitest';
import { __unsafe_getAllOwnEventDescriptors as eventTypesOf, initialTransition, transition } from 'xstate';
import { getAdjacencyMap, getStateNodes } from 'xstate/graph';
import { saveMachine } from './adoption.ts';
import { sessionMachine } from './machine.ts';

const by = { id: 'owner', name: 'owner', client: 'one' };
const error = { code: ErrorCode.internal, message: 'It broke.' };
const ask = {
  kind: 'permission',
  id: 'ask',
  toolCall: { toolCallId: 'ask', title: 'Run it?' },
  options: ['allow', 'reject'].map((optionId) => ({ optionId, name: optionId, kind: `${optionId}_once` })),
};
const modes = (currentValue) => [
  {
    id: 'mode',
    name: 'Mode',
    category: 'mode',
    type: 'select',
    currentValue,
    options: ['ask', 'plan'].map((value) => ({ value, name: value })),
  },
];
const output = (...outputs) => ({ type: 'agent.output', outputs });

/** The walk is finite because a turn takes one steer and the queue one prompt. */
function eventsIn(snapshot) {
  const { turn, queue, asks } = snapshot.context.state;
  const promptId = ['a', 'b', 'c'].find((id) => ![...(turn?.prompts ?? []), ...queue].some((each) => each.id === id));
  const prompt = { type: 'prompt', promptId, content: [{ type: 'text', text: 'Go' }] };
  const requests = [
    ...(queue.length === 0 ? [prompt] : []),
    ...(queue.length === 0 && turn?.prompts.length === 1 ? [{ ...prompt, steer: true }] : []),
    ...(snapshot.context.waiting.length === 0
      ? [{ type: 'wake' }, { type: 'configure', optionId: 'mode', value: 'plan' }]
      : []),
    ...ask.options.map(({ optionId }) => ({ type: 'answer', askId: 'ask', answer: { action: 'select', optionId } })),
    { type: 'cancel' },
    { type: 'cancel', keepsQueue: true },
    { type: 'resume' },
  ];
  const fromAgent = [
    { type: 'agent.ready', options: modes('ask'), steers: true, resumable: true },
    { type: 'agent.options', options: modes('plan') },
    { type: 'agent.configured', ticket: 'ticket' },
    { type: 'agent.untrusted', ask },
    { type: 'agent.prompt_sent', promptId: turn?.prompts.at(-1)?.id },
    { type: 'agent.turn_started' },
    { type: 'agent.turn_ended', outcome: { stopReason: 'end_turn' } },
    { type: 'agent.turn_ended', outcome: { stopReason: 'failed', error: { ...error, code: ErrorCode.authRequired } } },
    { type: 'agent.failed', error },
    { type: 'agent.exited', error },
    ...(asks.length === 0 ? [output({ type: 'ask_opened', ask })] : []),
  ];
  const deadlines = eventTypesOf(snapshot).filter((type) => type.startsWith('xstate.after'));
  return [
    ...requests.map((request) => ({ ...request, ticket: 'ticket', by })),
    ...fromAgent,
    { type: 'sleep' },
    { type: 'close', reason: error },
  ]
    .map((event) => ({ ...event, at: 1 }))
    .concat(deadlines.map((type) => ({ type })));
}

function keyOf({ value, context: { state, waiting, unsent, restoring, ending } }) {
  const { turn, queue, asks, options } = state;
  const restored = restoring && [restoring.waiting, restoring.offered[0].currentValue];
  return JSON.stringify([
    value,
    turn?.prompts.length,
    queue.map(({ held }) => held),
    asks.length,
    waiting,
    !unsent,
    ending && ending.turnId === turn?.id,
    restored,
    options[0]?.currentValue,
  ]);
}

const input = { agentName: 'agent', state: initialState, now: 0, idPrefix: 'id' };
const graph = Object.values(
  getAdjacencyMap(sessionMachine, { input, events: eventsIn, serializeState: keyOf, limit: 100_000 }),
);
const edges = graph.flatMap(({ state: from, transitions }) =>
  from.status === 'done' ? [] : Object.values(transitions).map(({ event, state: to }) => ({ from, event, to })),
);

test('the walk reaches every state', () => {
  const unreached = getStateNodes(sessionMachine).filter(
    // `reviving` is left before anything can see it.
    ({ path }) => path[0] !== 'reviving' && !graph.some(({ state }) => state.matches(path.join('.'))),
  );
  expect(unreached.map(({ id }) => id)).toEqual([]);
});

/** The states from which no run of these events leads to a goal. */
function stuckStates(isAllowed, isGoal) {
  const leading = new Set(graph.filter(({ state }) => isGoal(state)).map(({ state }) => keyOf(state)));
  const links = edges.filter(isAllowed).map(({ from, to }) => [keyOf(from), keyOf(to)]);
  for (let size = 0; size !== leading.size; ) {
    size = leading.size;
    for (const [from, to] of links) if (leading.has(to)) leading.add(from);
  }
  return graph.map(({ state }) => keyOf(state)).filter((key) => !leading.has(key));
}

test("closing and the agent's exit end the session from every state", () => {
  const ends = ({ event: { type } }) => type === 'close' || type === 'agent.exited';
  expect(stuckStates(ends, ({ status }) => status === 'done')).toEqual([]);
});

test('a person can bring every state to rest, however silent the agent is, once its process ends when told to', () => {
  const isAllowed = ({ from, event: { type } }) =>
    type === 'cancel' ||
    type.startsWith('xstate.after') ||
    (type === 'agent.exited' && from.hasTag('endingAgent')) ||
    // The agent's actor answers the start's deadline with this.
    (type === 'agent.failed' && from.matches('awake.waking'));
  expect(stuckStates(isAllowed, (state) => state.matches('asleep') || state.status === 'done')).toEqual([]);
});

test('every started turn ends once, and nothing is open in a session without an agent', () => {
  for (const { from, event, to } of edges) {
    const [, actions] = transition(sessionMachine, from, event);
    let open = from.context.state.turn?.id;
    for (const { type, turnId } of actions.flatMap(({ params }) => params?.event?.events ?? [])) {
      if (type !== 'turn_started' && type !== 'turn_ended') continue;
      expect(open, `${event.type} in ${keyOf(from)}`).toBe(type === 'turn_ended' ? turnId : undefined);
      open = type === 'turn_started' ? turnId : undefined;
    }
    expect(to.context.state.turn?.id).toBe(open);
    const { turn, asks, calls } = to.context.state;
    if (!to.matches('awake'))
      expect([turn, asks, calls, to.context.waiting], `${event.type} in ${keyOf(from)}`).toEqual([
        undefined,
        [],
        [],
        [],
      ]);
  }
});

test('a context is JSON, and the same event gives the same context', () => {
  for (const { state } of graph) expect(JSON.parse(JSON.stringify(state.context))).toEqual(state.context);
  for (const { from, event, to } of edges)
    expect(JSON.stringify(transition(sessionMachine, from, event)[0].context)).toBe(JSON.stringify(to.context));
});

test('the next hub takes up every state of a running agent as it was, with its deadlines, and records nothing', () => {
  const deadlines = (snapshot) => eventTypesOf(snapshot).filter((type) => type.startsWith('xstate.after'));
  const atRest = ({ value, context }) => context.waiting.length === 0 && value.awake?.ready?.prompts !== 'onItsWay';
  const running = graph
    .map(({ state }) => state)
    .filter((state) => state.matches('awake') && !state.matches('awake.closing'));
  for (const before of running.filter(atRest)) {
    const adopted = JSON.parse(JSON.stringify(saveMachine(before)));
    const [after, actions] = initialTransition(sessionMachine, { ...input, state: before.context.state, adopted });
    expect([keyOf(after), deadlines(after)]).toEqual([keyOf(before), deadlines(before)]);
    expect(actions.flatMap(({ params }) => params?.event?.events ?? [])).toEqual([]);
  }
});
