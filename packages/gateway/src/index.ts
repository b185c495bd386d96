export { type Gateway, type GatewayOptions, startGateway } from './gateway.ts';
export type { Webhook } from './notifications/webhook.ts';
export type { Owner } from './services.ts';
