// Plays a wire recording through a driver and the session's step, with no process.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { initialState, isCall, isTextChunk, Transcript } from '@acphub/protocol';
import { initialContext } from '../../packages/session/src/core/context.ts';
import { SessionStep } from '../../packages/session/src/core/step.ts';

const folder = join(import.meta.dirname, '../recordings');

export const recordingsOf = (agent) => readdirSync(join(folder, agent)).map((file) => file.replace('.jsonl', ''));

export const readRecording = (agent, name) =>
  readFileSync(join(folder, agent, `${name}.jsonl`), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

export const newStep = (state = initialState) =>
  new SessionStep(initialContext({ agentName: 'agent', state, now: 0, idPrefix: 'id' }));

export const lines = (entries) => entries.map(({ status, content }) => `${status} ${content}`);

/** A driver with its wire laid open. */
export class Rig {
  sent = [];
  inputs = [];
  signals = [];
  step = newStep();

  constructor(driver, name, setup = {}) {
    const profile = { name, driver: name, command: name, args: [], env: {}, login: `${name} login` };
    const place = { cwd: '/workspace', additionalDirectories: [], privatePaths: [] };
    const whole = { launchId: 'launch', profile, mcpServers: [], options: [], ...place, ...setup };
    this.driver = driver;
    this.wire = {
      rig: this,
      setup: whole,
      state: driver.initialState(whole),
      send: (message) => this.sent.push(JSON.parse(JSON.stringify(message))),
      emit: (event) => {
        this.inputs.push(event);
        if (event.type.startsWith('agent.')) this.signals.push(event);
        else this.step.absorb(event);
      },
    };
    driver.open(this.wire);
  }

  receive(message) {
    this.driver.receive(this.wire, message);
  }

  command(command) {
    this.driver.command(this.wire, command);
  }

  /** Answers the oldest open ask with its first option or its first choices, or refuses it. */
  answer(allow) {
    const [ask] = this.step.state.asks;
    if (!ask) return;
    const choices = Object.entries(ask.schema?.properties ?? {}).flatMap(([name, { oneOf }]) =>
      oneOf ? [[name, oneOf[0].const]] : [],
    );
    const answer = ask.options
      ? { action: 'select', optionId: ask.options.at(allow ? 0 : -1).optionId }
      : { action: 'accept', content: Object.fromEntries(choices) };
    this.step.absorb({ type: 'ask_closed', askId: ask.id });
    this.command({ type: 'answer', askId: ask.id, answer });
  }

  events(type) {
    return this.step.events.filter((event) => event.type === type);
  }

  updates(kind) {
    return this.events('update').flatMap(({ update }) => (update.sessionUpdate === kind ? update : []));
  }

  get outcomes() {
    return this.signals.flatMap(({ outcome }) => outcome ?? []);
  }

  get stopReasons() {
    return this.outcomes.map(({ stopReason }) => stopReason);
  }

  get checklist() {
    return lines(this.step.state.checklist);
  }

  get calls() {
    return new Transcript(this.step.events).entries.filter(isCall).map(({ update }) => update);
  }

  get messages() {
    return new Transcript(this.step.events).entries
      .filter((entry) => isTextChunk(entry) && !entry.sub && entry.update.sessionUpdate === 'agent_message_chunk')
      .map(({ update }) => update.content.text);
  }

  get proposals() {
    return this.events('proposal').flatMap(({ status, content }) => (status === 'completed' ? content : []));
  }
}

function playClaude(rig, recording) {
  const uuids = new Map();
  for (const { dir, msg } of recording) {
    if (dir === 'out') {
      // Only `initialize` has the same id in the recording.
      if (msg.type === 'control_response' && !msg.response.response?.commands) continue;
      rig.receive(JSON.parse(JSON.stringify(msg), (_, value) => uuids.get(value) ?? value));
    } else if (msg.type === 'user') {
      rig.command({ type: 'prompt', content: [{ type: 'text', text: 'Recorded' }] });
      uuids.set(msg.uuid, rig.sent.findLast(({ type }) => type === 'user').uuid);
    } else if (msg.request?.subtype === 'interrupt') rig.command({ type: 'cancel' });
    else if (msg.response?.response.behavior) rig.answer(msg.response.response.behavior === 'allow');
  }
}

/** Each of the driver's requests gets the first recorded response to its method, or an error. */
function playRpc(rig, recording, toCommand) {
  const methods = new Map();
  const responses = new Map();
  for (const { dir, msg } of recording) {
    if (dir === 'in' && msg.method) methods.set(msg.id, msg.method);
    else if (dir === 'out' && !msg.method && !responses.has(methods.get(msg.id)))
      responses.set(methods.get(msg.id), msg);
  }
  let answered = 0;
  const answerRequests = () => {
    while (answered < rig.sent.length) {
      const { id, method } = rig.sent[answered++];
      const recorded =
        responses.get(method) ??
        (method === 'thread/settings/update' ? { result: {} } : { error: { message: 'not recorded' } });
      if (id !== undefined && method) rig.receive({ ...recorded, id });
    }
  };
  for (const [index, { dir, msg }] of recording.entries()) {
    answerRequests();
    // Another process, or another thread.
    if (
      dir === 'in' &&
      index > 3 &&
      /^(initialize|thread\/(start|resume|fork))$/.test(msg.method) &&
      rig.outcomes.length > 0
    )
      return;
    if (dir === 'out' && msg.method) rig.receive(msg);
    else if (dir === 'in') toCommand(msg);
  }
}

function playCodex(rig, recording) {
  playRpc(rig, recording, ({ method, result }) => {
    if (method === 'turn/start' || (method === 'turn/steer' && rig.wire.state.turn))
      rig.command({ type: 'prompt', content: [{ type: 'text', text: 'Recorded' }] });
    else if (method === 'turn/interrupt') rig.command({ type: 'cancel' });
    else if (result) rig.answer(!['decline', 'cancel'].includes(result.decision));
  });
}

export function play(driver, agent, name, setup) {
  const rig = new Rig(driver, agent, setup);
  (agent === 'claude' ? playClaude : playCodex)(rig, readRecording(agent, name));
  return rig;
}
