export { connectToKeeper, type KeeperClient } from './client/keeper-client.ts';
export { KeptSockets } from './client/kept-sockets.ts';
export type { Cut, Inherited, Slot } from './client/slot.ts';
export type { HubCommand, HubExit } from './hub-process.ts';
export { unlessRefused } from './leftovers.ts';
export { type AgentProcess, type Exit, type Launch, type OnLines, startProcess } from './processes/process.ts';
export { LINEAGE_VARIABLE } from './processes/process-list.ts';
export { STOP_SIGNALS, Supervisor } from './supervisor.ts';
