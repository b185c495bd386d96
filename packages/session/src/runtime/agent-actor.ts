import type { AgentConnection, AgentEvent, AgentOutput, AgentSignal, ConnectOptions } from '@acphub/agents';
import { continues, ErrorCode, type Failure, failureOf, isTextChunk, type SessionEvent } from '@acphub/protocol';
import { fromCallback } from 'xstate';
import type { AgentActorCommand, AgentActorEvent } from '../core/messages.ts';
import type { Launch } from './launch.ts';

/** How much of an agent's output may wait for the journal. It also bounds how long a flood keeps other sessions waiting. */
const BACKLOG_LIMIT = 120 * 1024;

export interface AgentActorEdges {
  prepare(): Promise<
    Pick<Launch, 'warnings' | 'trust'> & { connect(onEvents: ConnectOptions['onEvents']): AgentConnection }
  >;
  /** Settles once everything recorded so far is in the journal. */
  committed(): Promise<unknown>;
}

const NEVER_STARTED: Failure = {
  code: ErrorCode.internal,
  message:
    'The agent was not started, because its environment took too long. Check direnv, or raise "timeouts.start" in config.json.',
};

const isSignal = (event: AgentEvent): event is AgentSignal => event.type.startsWith('agent.');

/** One machine event for each run of output, with adjacent chunks of a message merged. */
function toMachineEvents(events: AgentEvent[]): AgentActorEvent[] {
  const machineEvents: AgentActorEvent[] = [];
  let outputs: AgentOutput[] | undefined;
  for (const event of events) {
    if (isSignal(event)) {
      machineEvents.push(event);
      outputs = undefined;
      continue;
    }
    if (!outputs) {
      outputs = [];
      machineEvents.push({ type: 'agent.output', outputs });
    }
    const [last, next] = [outputs.at(-1) as SessionEvent | undefined, event as SessionEvent];
    if (isTextChunk(last) && isTextChunk(next) && continues(last, next))
      last.update.content.text += next.update.content.text;
    else outputs.push(event);
  }
  return machineEvents;
}

/** The actor that stands for a running agent. Nothing reaches the agent before the journal has its cause. */
export const createAgentActor = ({ prepare, committed }: AgentActorEdges) =>
  fromCallback<AgentActorCommand>(({ receive, sendBack: sendToSession }) => {
    const sendBack = (event: AgentActorEvent) => sendToSession({ ...event, at: Date.now() });
    let agent: AgentConnection | undefined;
    let abandoned = false;
    let onTrusted = () => {};
    let backlog = 0;
    // If the journal fails for good, the whole session is stopped.
    const afterCommit = (action: () => void) => committed().then(action, () => {});

    function onEvents(events: AgentEvent[], size: number) {
      for (const event of toMachineEvents(events)) sendBack(event);
      backlog += size;
      if (backlog > BACKLOG_LIMIT) agent?.pause();
      afterCommit(() => {
        backlog -= size;
        if (backlog <= BACKLOG_LIMIT) agent?.resume();
      });
    }

    async function run(): Promise<Failure> {
      const { warnings, trust, connect } = await prepare();
      if (warnings.length > 0) sendBack({ type: 'agent.output', outputs: warnings });
      if (trust) {
        await new Promise<void>((resolve) => {
          onTrusted = resolve;
          sendBack({ type: 'agent.untrusted', ask: trust.ask });
        });
        trust.grant();
      }
      if (abandoned) return NEVER_STARTED;
      agent = connect(onEvents);
      return agent.exited;
    }
    run()
      .catch(failureOf)
      .then((error) => sendBack({ type: 'agent.exited', error }));

    receive((command) => {
      if (command.type === 'trust') return afterCommit(onTrusted);
      if (command.type === 'give_up')
        return sendBack({ type: 'agent.failed', error: agent?.neverReady() ?? NEVER_STARTED });
      if (command.type === 'end')
        return agent ? void agent.end().catch(() => {}) : sendBack({ type: 'agent.exited', error: NEVER_STARTED });
      afterCommit(() => {
        if (command.type === 'prompt') sendBack({ type: 'agent.prompt_sent', promptId: command.promptId });
        agent?.command(command);
      });
    });
    return () => {
      abandoned = true;
    };
  });
