export type { Owner } from './access/identity.ts';
export { type Gateway, type GatewayOptions, startGateway } from './gateway.ts';
export type { Webhook } from './notifications/webhook.ts';
