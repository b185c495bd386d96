import type { AgentCommand, AgentConnection, AgentEvent, AgentOutput, AgentSignal } from '@acphub/agents';
import {
  continues,
  type Failure,
  failureOf,
  isTextChunk,
  type SessionEvent,
  type SessionState,
} from '@acphub/protocol';
import { fromCallback } from 'xstate';

/** How much of an agent's output may wait for the journal. It also bounds how long a flood keeps other sessions waiting. */
const BACKLOG_LIMIT = 120 * 1024;

export type LinkCommand = AgentCommand | { type: 'end' } | { type: 'give_up' };

export type LinkEvent =
  AgentSignal | { type: 'agent.output'; outputs: AgentOutput[] } | { type: 'agent.exited'; error: Failure };

export interface LinkEdges {
  connect(state: SessionState, onEvents: (events: AgentEvent[], size: number) => void): AgentConnection;
  /** Settles once everything recorded so far is in the journal. */
  committed(): Promise<unknown>;
}

const isSignal = (event: AgentEvent): event is AgentSignal => event.type.startsWith('agent.');

/** One machine event for each run of output, with adjacent chunks of a message merged. */
function toMachineEvents(events: AgentEvent[]): LinkEvent[] {
  const machineEvents: LinkEvent[] = [];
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
export const createLink = ({ connect, committed }: LinkEdges) =>
  fromCallback<LinkCommand, SessionState>(({ input, receive, sendBack }) => {
    let agent: AgentConnection;
    let backlog = 0;
    let promptsUnderWay = 0;
    // If the journal fails for good, the whole session is stopped.
    const afterCommit = (action: () => void) => committed().then(action, () => {});

    function onEvents(events: AgentEvent[], size: number) {
      for (const event of toMachineEvents(events)) {
        // The hub's turn goes on: the agent finished before it heard the prompt that is on its way.
        if (event.type === 'agent.turn_ended' && promptsUnderWay > 0) continue;
        sendBack(event);
      }
      backlog += size;
      if (backlog > BACKLOG_LIMIT) agent.pause();
      afterCommit(() => {
        backlog -= size;
        if (backlog <= BACKLOG_LIMIT) agent.resume();
      });
    }

    try {
      agent = connect(input, onEvents);
    } catch (error) {
      sendBack({ type: 'agent.exited', error: failureOf(error) });
      return;
    }
    agent.exited.then(
      (error) => sendBack({ type: 'agent.exited', error }),
      (error) => sendBack({ type: 'agent.exited', error: failureOf(error) }),
    );

    receive((command) => {
      if (command.type === 'end') return void agent.end().catch(() => {});
      if (command.type === 'give_up') return sendBack({ type: 'agent.failed', error: agent.neverReady() });
      if (command.type === 'prompt') promptsUnderWay++;
      afterCommit(() => {
        if (command.type === 'prompt') promptsUnderWay--;
        agent.command(command);
      });
    });
  });
