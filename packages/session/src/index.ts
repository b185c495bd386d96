export { stoppedUnexpectedly } from './edges.ts';
export { LocalHost } from './host.ts';
export type { Layer } from './runtime/environments.ts';
export { DEFAULT_TIMEOUTS, type SessionSettings, type Timeouts } from './settings.ts';
