export * from './agent-connection.ts';
export { checkAgent } from './checkup.ts';
export { projectAutomation } from './claude/trust.ts';
export type * from './driver.ts';
export { canForkEarlier, historyOf } from './history-readers.ts';
export { logIn } from './login.ts';
export { projectRoot } from './paths.ts';
export * from './profiles.ts';
export type { StoredTurn } from './stored-turns.ts';
