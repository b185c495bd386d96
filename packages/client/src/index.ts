export * from '@acphub/protocol';
export type { Method, OverviewEntry, ParamsOf, Position, ResultOf } from '@acphub/protocol/methods';
export { type ClientOptions, type ClientStatus, connect, HubClient } from './client.ts';
export { type Comparison, compare, diffsIn } from './diffs.ts';
export { type ExportFormat, readEvents } from './export.ts';
export { type Address, Link, type LinkLoss } from './link.ts';
export { Observable } from './observable.ts';
export { Overview } from './overview.ts';
export { type SendOptions, Session, type SessionView } from './session.ts';
