export type { Layer } from './environments.ts';
export { LocalHost } from './host.ts';
export type { SessionSettings, Timeouts } from './settings.ts';
