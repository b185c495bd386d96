export { Git, refusal, toText } from './git.ts';
export { draftLanding, followLanding, hasHooks, reproduceDraft } from './landing/elsewhere.ts';
export { land } from './landing/land.ts';
export { listFolders, matchFiles, withHome } from './places.ts';
export { contains, findRepository, type Repository, realPath, repositoryRootOf } from './repository.ts';
export { claimBranch, mirrorBranch, mirrorHasWork } from './shipping/branches.ts';
export { packFolder, unpackFolder } from './shipping/folder-pack.ts';
export {
  assertObjectIds,
  below,
  findKnown,
  offerHistories,
  packHistories,
  receiveHistories,
} from './shipping/history.ts';
export { applySettings, readSettings } from './shipping/settings.ts';
export { type Reversal, reverse } from './snapshots/reversal.ts';
export { type Place, Snapshots } from './snapshots/snapshots.ts';
export {
  addWorktree,
  branchesOf,
  freeBranch,
  planWorktree,
} from './worktrees/add.ts';
export { discardWorktree, emptyTrash, isTrash, moveToTrash } from './worktrees/discard.ts';
export { copyFiles, ignoredAmong, listIncluded, placeIncluded } from './worktrees/included.ts';
export { noteMadeFiles } from './worktrees/made-files.ts';
export { deleteIfMerged, reasonToKeep } from './worktrees/remove.ts';
export { repairWorktree } from './worktrees/repair.ts';
export { operationIn, statusOf } from './worktrees/status.ts';
