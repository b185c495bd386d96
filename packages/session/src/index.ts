export { LocalHost } from './host.ts';
export type { SessionSettings, Timeouts } from './settings.ts';
