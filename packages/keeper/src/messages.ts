// What a keeper and its hub say to each other. A keeper outlives upgrades, so later hubs must go on speaking this.
import type { Exit, Launch, Stream } from './processes/process.ts';

export const PROTOCOL_VERSION = 1;

/**
 * What the next hub needs to go on with one slot, which for the hub is a session. The body is `stateBytes` of the hub's
 * own state, and then input for the agent, which is written when the record is confirmed.
 */
export interface RecordHeader {
  slot: string;
  counter: number;
  /** Where the journal is once the record's commit is in it. */
  seq: number;
  agent?: string;
  /** How many pieces of the agent's output the state covers. */
  position: number;
  stateBytes: number;
}

export type HubMessage =
  /** It has loaded and read its configuration, and waits for `hello`. */
  | { type: 'loaded' }
  /** It serves, and has adopted what it could. */
  | { type: 'ready' }
  /** No hub is to follow this one. */
  | { type: 'stopping' }
  /** Its agents are gone, and what is left of its stop takes as long as its files are large. */
  | { type: 'tidying' }
  /** The body is kept for later hubs. */
  | { type: 'start'; slot: string; agent: string; launch: Launch }
  | ({ type: 'record' } & RecordHeader)
  /** The commit of this record is in the journal, and so are those before it. So is the one before each new record. */
  | { type: 'confirm'; slot: string; counter: number }
  /** Confirms this record, drops the later ones, and asks for its agent's output from there on. */
  | { type: 'adopt'; slot: string; counter: number }
  | { type: 'forget'; slot: string }
  /** Ends an agent. With `release`, nothing more of it is wanted, not even its output. */
  | { type: 'end'; agent: string; release?: boolean }
  /** The body is kept for later hubs. An empty one removes the note. */
  | { type: 'note'; name: string };

export interface AgentHeader {
  slot: string;
  agent: string;
  pid?: number;
  /** A hub has asked for its end. */
  ending?: boolean;
  /** Hubs crash on its output. */
  poisonous?: boolean;
}

export type KeeperMessage =
  /** Before `hello`: what earlier hubs left. */
  | ({ type: 'agent' } & AgentHeader)
  | ({ type: 'record' } & RecordHeader)
  | { type: 'note'; name: string }
  /** The hub may run. `lineage` starts the lineage of each of the keeper's agents, and `crash` says how the last hub died. */
  | { type: 'hello'; pid: number; lineage: string; hubsBefore: number; crash?: string }
  | { type: 'started'; agent: string; pid?: number }
  /** The body is whole lines, up to piece number `position`. `urgent` asks for a `confirm` as soon as they are committed. */
  | { type: 'output'; agent: string; stream: Stream; position: number; urgent?: boolean }
  /** Follows the last output, once nothing of the agent's processes is left. */
  | { type: 'exit'; agent: string; exit: Exit }
  /** Another hub waits. This one is to exit, and leave its agents running. */
  | { type: 'hand_over' };

/** Starts the lineage of the processes that one hub runs itself. */
export const hubLineage = (lineage: string, pid: number | undefined) => `${lineage}/hub-${pid}`;
