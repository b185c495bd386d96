export { LocalHost } from './host.ts';
export type { Layer } from './runtime/environments.ts';
export type { SessionSettings, Timeouts } from './settings.ts';
