// What the session machine hears and says.
import type { AgentCommand, AgentOutput, AgentSignal } from '@acphub/agents';
import type { Command, Failure, PermissionAsk, Receipt, SessionEvent, SessionState } from '@acphub/protocol';

/** The option of the trust question that lets the agent start. */
export const TRUST = 'allow';

export type SessionRequest = Exclude<Command, { type: 'sleep' | 'equip' }> | { type: 'wake' };

/** A ticket names a request, so that its settlement finds whoever waits for it. */
export type Ticketed<Request> = Request & { ticket: string };

export interface Settlement {
  ticket: string;
  receipt?: Receipt;
  error?: Failure;
}

export type AgentActorCommand =
  | Exclude<AgentCommand, { type: 'prompt' }>
  | (Extract<AgentCommand, { type: 'prompt' }> & { promptId: string })
  | { type: 'trust' }
  | { type: 'end' }
  | { type: 'give_up' };

export type AgentActorEvent =
  | AgentSignal
  | { type: 'agent.untrusted'; ask: PermissionAsk }
  | { type: 'agent.output'; outputs: AgentOutput[] }
  | { type: 'agent.prompt_sent'; promptId: string }
  | { type: 'agent.exited'; error: Failure };

export type HostEvent =
  | Ticketed<SessionRequest>
  | { type: 'sleep' }
  | { type: 'drain' }
  /** What the hub has done in the session's folder. With `error`, the turn that waits for that cannot go on. */
  | { type: 'worked'; events: SessionEvent[]; error?: Failure }
  /** The folder is set up, and has the snapshot that this turn begins from. */
  | { type: 'prepared'; turnId: string }
  | { type: 'close'; reason: Failure; restarts?: boolean };

/** The machine has no clock, so whatever comes from outside says when it did. Its own events and deadlines do not. */
export type MachineEvent = ((HostEvent | AgentActorEvent) & { at: number }) | { type: 'prompt_told'; at?: undefined };

export type On<Type extends MachineEvent['type']> = Extract<MachineEvent, { type: Type }>;

export type Emitted =
  { type: 'recorded'; events: SessionEvent[]; state: SessionState } | ({ type: 'settled' } & Settlement);
