export { Git, refusal, toText } from './git.ts';
export { land } from './landing/land.ts';
export { listFolders, matchFiles, withHome } from './places.ts';
export { contains, findRepository, realPath, repositoryRootOf } from './repository.ts';
export { type Reversal, reverse } from './snapshots/reversal.ts';
export { type Place, Snapshots } from './snapshots/snapshots.ts';
export {
  addWorktree,
  discardWorktree,
  emptyTrash,
  freeBranch,
  planWorktree,
  type WorktreePlan,
} from './worktrees/add.ts';
export { noteMadeFiles } from './worktrees/made-files.ts';
export { deleteIfMerged, reasonToKeep } from './worktrees/remove.ts';
export { repairWorktree } from './worktrees/repair.ts';
export { statusOf } from './worktrees/status.ts';
