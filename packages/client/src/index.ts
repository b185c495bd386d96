export * from '@acphub/protocol';
export type { Method, OverviewEntry, ParamsOf, Position, ResultOf } from '@acphub/protocol/methods';
export { type ClientOptions, type ClientStatus, connect, HubClient } from './client.ts';
export { type Comparison, compare, diffsIn } from './diffs.ts';
export { type ExportFormat, readEvents } from './export.ts';
export { Observable } from './observable.ts';
export { Overview } from './overview.ts';
export { type Address, ReconnectingSocket, type SocketLoss } from './reconnecting-socket.ts';
export { type SendOptions, Session, type SessionView } from './session.ts';
