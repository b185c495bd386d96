export type { Owner } from './access.ts';
export { type Gateway, type GatewayOptions, startGateway } from './gateway.ts';
export type { Webhook } from './notifier.ts';
