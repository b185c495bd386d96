import { Inbox } from './waiting.ts';

/** Stands in for `connectAgent`: the test gets each launch from the inbox, and emits what a driver would. */
export function fakeAgents({ onLaunch } = {}) {
  const launches = new Inbox();
  const connect = ({ setup, onEvents }) => {
    let exit;
    const agent = {
      setup,
      commands: new Inbox(),
      running: true,
      exited: new Promise((resolve) => {
        exit = resolve;
      }),
      emit: (...events) => agent.running && onEvents(events),
      ready: (abilities) =>
        agent.emit({ type: 'agent.ready', options: [], steers: true, resumable: true, ...abilities }),
      endTurn: (stopReason = 'end_turn') => agent.emit({ type: 'agent.turn_ended', outcome: { stopReason } }),
      command: (command) => agent.commands.put(command),
      renewAsk: () => false,
      save: () => ({ state: {}, startingUp: false }),
      neverReady: () => ({ code: -32603, message: 'never ready' }),
      async end() {
        agent.running = false;
        exit({ code: -32603, message: 'exited' });
      },
    };
    launches.put(agent);
    if (onLaunch) queueMicrotask(() => onLaunch(agent));
    return agent;
  };
  return Object.assign(launches, { connect });
}

export const fakeSettings = () => ({
  profiles: [{ name: 'fake', driver: 'acp', command: 'fake', args: [], env: {} }],
  defaultAgent: 'fake',
  maxAgents: 256,
  timeouts: { start: 60, cancel: 5, idle: 1800, setup: 600 },
});

export const noEnvironment = async () => ({ env: { PATH: '' }, warnings: [] });

export const author = (client = 'laptop') => ({ id: 'owner', name: 'owner', client });

export const chunk = (text, messageId = 'm') => ({
  type: 'update',
  update: { sessionUpdate: 'agent_message_chunk', messageId, content: { type: 'text', text } },
});
