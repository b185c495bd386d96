export * from './connection.ts';
export type * from './driver.ts';
export { projectRoot } from './paths.ts';
export * from './profiles.ts';
