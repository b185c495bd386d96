import type { AgentConnection, AgentEvent, AgentOutput, AgentSignal } from '@acphub/agents';
import { continues, ErrorCode, type Failure, failureOf, isTextChunk, type SessionEvent } from '@acphub/protocol';
import { fromCallback } from 'xstate';
import type { AgentActorCommand, AgentActorEvent } from '../core/messages.ts';
import type { Launch } from './launch.ts';
import type { OnEvents } from './session-agent.ts';

export interface AgentActorEdges {
  /** Joins the agent that the last hub left running, if there is one. */
  adopt(onEvents: OnEvents): AgentConnection | undefined;
  prepare(): Promise<Pick<Launch, 'warnings' | 'trust'> & { connect(onEvents: OnEvents): AgentConnection }>;
  /** The last hub has asked whether the project is trusted, and nobody has answered yet. */
  awaitsTrust(): boolean;
  /** Settles once everything recorded so far is in the journal. */
  committed(): Promise<unknown>;
  /** Records output that the machine need not see. Says whether it was such. */
  takeText(outputs: AgentOutput[]): boolean;
  /** Runs just before the session hears that its agent is gone. */
  onExit(): void;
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

/** The actor that stands for a running agent. What its driver sends waits in the keeper until the journal has its cause. */
export const createAgentActor = ({ adopt, prepare, awaitsTrust, committed, takeText, onExit }: AgentActorEdges) =>
  fromCallback<AgentActorCommand>(({ receive, sendBack: sendToSession }) => {
    const sendBack = (event: AgentActorEvent) => sendToSession({ ...event, at: Date.now() });
    const onEvents: OnEvents = (events) => {
      for (const event of toMachineEvents(events))
        if (event.type !== 'agent.output' || !takeText(event.outputs)) sendBack(event);
    };
    let agent = adopt(onEvents);
    let abandoned = false;
    let onTrusted = () => {};
    const trusted = new Promise<void>((resolve) => {
      onTrusted = resolve;
    });

    async function start(): Promise<Failure> {
      const asked = awaitsTrust();
      const { warnings, trust, connect } = await prepare();
      if (warnings.length > 0) sendBack({ type: 'agent.output', outputs: warnings });
      if (trust && !asked) sendBack({ type: 'agent.untrusted', ask: trust.ask });
      if (trust || asked) {
        await trusted;
        trust?.grant();
        await committed();
      }
      if (abandoned) return NEVER_STARTED;
      agent = connect(onEvents);
      return agent.exited;
    }
    (agent?.exited ?? start()).catch(failureOf).then((error) => {
      if (abandoned) return;
      onExit();
      sendBack({ type: 'agent.exited', error });
    });

    receive((command) => {
      if (command.type === 'trust') return onTrusted();
      if (command.type === 'give_up')
        return sendBack({ type: 'agent.failed', error: agent?.neverReady() ?? NEVER_STARTED });
      if (command.type === 'end')
        return agent ? void agent.end() : sendBack({ type: 'agent.exited', error: NEVER_STARTED });
      // This may run in the middle of a read, whose later events the session has yet to get. The command waits for those.
      queueMicrotask(() => {
        if (command.type === 'prompt') sendBack({ type: 'agent.prompt_sent', promptId: command.promptId });
        agent?.command(command);
      });
    });
    return () => {
      abandoned = true;
    };
  });
