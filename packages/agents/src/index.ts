export { checkAgent } from './checkup.ts';
export * from './connection.ts';
export type * from './driver.ts';
export { type HistoryItem, historyOf } from './history.ts';
export { projectRoot } from './paths.ts';
export { inheritedEnv } from './process.ts';
export * from './profiles.ts';
