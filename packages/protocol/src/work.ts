// What a session has changed in its folder, and what can be done with that.
import type { PlanEntry } from '@agentclientprotocol/sdk/unstable';
import { hubMeta } from './hub-meta.ts';
import { counted, listed } from './text.ts';

/** Two snapshots of a session's folder, by their ids. */
export interface Range {
  from: string;
  to: string;
}

export interface Tally {
  files: number;
  added: number;
  removed: number;
  /** How many more files changed that snapshots leave out. */
  skipped?: number;
}

export type Changes = Range & Tally;

/** What the state keeps of a session's snapshots: enough to work out the changes at the next one. */
export interface Work {
  /** From the first snapshot to the latest. */
  total: Changes;
  /** The session had worked before the first. */
  partial?: boolean;
  /** The latest turn that began with a snapshot, until the last of its changes are recorded. */
  turn?: {
    id: string;
    from: string;
    /** Once it has ended: how much of its work goes on in the background. */
    lingering?: number;
  };
  /** The checklist as the latest snapshot saw it. A step that has not begun has no range. */
  steps: { key: string; status: PlanEntry['status']; changes?: Changes }[];
}

/** How long a step has been in progress during turns: `ms`, and the time from `since` if it is now. */
export interface StepTime {
  key: string;
  ms: number;
  since?: number;
}

/** What tells each step from the others as the list changes: the agent's own id, or else its words. */
export function stepKeys(checklist: PlanEntry[]): string[] {
  const uses = new Map<string, number>();
  return checklist.map((step) => {
    const name = hubMeta(step).taskId ?? step.content;
    const use = uses.get(name) ?? 0;
    uses.set(name, use + 1);
    return `${use} ${name}`;
  });
}

export function timeSteps(
  times: StepTime[] | undefined,
  checklist: PlanEntry[],
  inTurn: boolean,
  at: number | undefined,
): StepTime[] | undefined {
  const known = new Map(times?.map((time) => [time.key, time]));
  const next = stepKeys(checklist).flatMap((key, index) => {
    const time = known.get(key);
    const runs = at !== undefined && inTurn && checklist[index]?.status === 'in_progress';
    if (!time) return runs ? { key, ms: 0, since: at } : [];
    const ms = time.ms + (time.since === undefined || at === undefined ? 0 : Math.max(0, at - time.since));
    return runs ? { key, ms, since: at } : { key, ms };
  });
  return next.length > 0 ? next : undefined;
}

export interface StepWork {
  time?: StepTime;
  changes?: Changes;
  /** The numbers of the other steps that have the same changes, because no snapshot was taken between them. */
  combinedWith: number[];
}

/** For each step of the checklist, in its order. */
export function workOfSteps(state: { checklist: PlanEntry[]; stepTimes?: StepTime[]; work?: Work }): StepWork[] {
  const times = new Map(state.stepTimes?.map((time) => [time.key, time]));
  const ranges = new Map(state.work?.steps.map(({ key, changes }) => [key, changes]));
  const steps = stepKeys(state.checklist).map((key) => ({ time: times.get(key), changes: ranges.get(key) }));
  return steps.map((step) => ({
    ...step,
    combinedWith: hasChanges(step.changes)
      ? steps.flatMap((other, index) => (other !== step && sameRange(other.changes, step.changes) ? index + 1 : []))
      : [],
  }));
}

export const sameRange = (a: Range | undefined, b: Range | undefined): boolean =>
  a?.from === b?.from && a?.to === b?.to;

export const hasChanges = (tally: Tally | undefined): boolean => Boolean(tally?.files || tally?.skipped);

export const tallyText = ({ files, added, removed, skipped }: Tally): string =>
  `${counted(files, 'file')} changed, +${added} −${removed}${skipped ? `, and ${skipped} left out` : ''}`;

/** The ids of the tool calls that show a worktree's setup begin so. The hub runs them, not the agent. */
export const SETUP_CALL = 'acphub-setup-';

/** Paths are relative to the repository's root. */
export interface ChangedFile {
  path: string;
  status: 'added' | 'deleted' | 'modified' | 'renamed';
  oldPath?: string;
  added: number;
  removed: number;
  /** It has no lines to count: it is not text, or is over 10 MB. */
  binary?: boolean;
  /** git's modes before and after, where either is not a plain file's. */
  modes?: [string, string];
}

export function modeNote({ modes }: ChangedFile): string | undefined {
  if (!modes) return undefined;
  if (modes.includes('120000')) return 'Symlink';
  if (modes[0] === modes[1] || modes[1] === '000000') return undefined;
  return modes[1] === '100755' ? 'Executable' : 'No longer executable';
}

export const SKIP_REASONS = {
  large: 'too large to snapshot',
  lfs: 'stored by Git LFS',
  unreadable: 'not readable',
  ignored: 'ignored, and gone',
};

export interface SkippedFile {
  path: string;
  reason: keyof typeof SKIP_REASONS;
}

export interface ChangeList {
  changes: Changes;
  /** At most 10,000. */
  files: ChangedFile[];
  skipped: SkippedFile[];
  /** The folder is not the session's alone, so others may have made some of this. */
  shared: boolean;
  /** The session had worked before its first snapshot, and that is not in this. */
  partial?: boolean;
}

export const skippedText = (skipped: SkippedFile[]): string =>
  listed(skipped.map(({ path, reason }) => `${path} (${SKIP_REASONS[reason]})`));

/** What a reader of these changes should know of them. */
export const caveatsOf = ({ changes, skipped, shared, partial }: ChangeList, combinedWith: number[] = []): string[] =>
  [
    combinedWith.length > 0 &&
      `These are also the changes of step ${combinedWith.join(' and ')}: no snapshot parts them.`,
    shared && hasChanges(changes) && 'The folder is shared, so this has whatever anyone changed in it meanwhile.',
    partial === true && 'Work from before the first snapshot is not shown. Use git in the folder to see it.',
    skipped.length > 0 && `Changed, and left out: ${skippedText(skipped)}.`,
  ].filter((text) => text !== false);

export interface Hunk {
  oldStart: number;
  newStart: number;
  /** Each starts with `+`, `-`, a space, or a backslash for a missing final line break. */
  lines: string[];
}

export type FileDiff =
  | { kind: 'text'; hunks: Hunk[] }
  /** In base64. */
  | { kind: 'image'; mimeType: string; before?: string; after?: string }
  | { kind: 'binary' | 'huge'; bytes: number };

export interface TurnWork {
  number: number;
  id: string;
  title: string;
  changes?: Changes;
  undone?: boolean;
}

export interface UndoPlan {
  turn: number;
  /** What happens to the folder. */
  files: ChangedFile[];
  /** Files that have changed since in a way that cannot be kept. With any, nothing can be done. */
  conflicts: string[];
  /** Files that no edit call of the turn touched, where someone else may have. With any, it needs confirming. */
  unexplained: string[];
  /** Changes that stay, because snapshots do not have them. */
  skipped: SkippedFile[];
  /** Pass this as `confirm` to carry out this plan, and no other. */
  token: string;
  done: boolean;
}

export const unexplainedText = (paths: string[]): string =>
  `The agent did not edit ${listed(paths, 30)} itself: a command or someone else did.`;

export interface Obstacle {
  kind: 'conflict' | 'hook' | 'dirty';
  message: string;
  files: string[];
  /** What a hook printed. */
  output?: string;
}

export interface Landing {
  branch: string;
  /** The branch that it merges into, or the remote that it is pushed to. */
  into: string;
  /** Absent unless it has landed. */
  commit?: string;
  /** What kept it from landing. Nothing has changed, unless it was handed over. */
  obstacle?: Obstacle;
  handedOver?: boolean;
  /** What else people should know of a landing that has succeeded. */
  notes?: string[];
}

/** What is left of a worktree that was to be removed. */
export interface WorktreeRemains {
  /** The worktree's path, if it was left in place. */
  kept?: string;
  /** Why, as the end of a sentence. */
  because?: string;
  /** The worktree's branch, if the worktree is gone and the branch was left because it is not merged. */
  unmerged?: string;
}

export interface FolderListing {
  /** The folder itself, by its real path. */
  path: string;
  parent?: string;
  folders: { name: string; path: string; repository: boolean }[];
  /** How many more there are. */
  more: number;
}

interface Operations {
  turns: [object, { turns: TurnWork[] }];
  changes: [{ turn?: number; step?: number; range?: Range }, ChangeList];
  fileDiff: [{ range: Range; path: string }, FileDiff];
  /** A piece of the patch, in base64, and where the next begins. */
  patch: [{ range: Range; offset: number }, { data: string; next?: number }];
  undo: [{ turn?: number; redo?: boolean; preview?: boolean; confirm?: string }, UndoPlan];
  land: [
    { how: 'merge' | 'squash' | 'push'; message?: string; into?: string; handOver?: boolean; all?: boolean },
    Landing,
  ];
  archive: [{ archived: boolean }, WorktreeRemains];
  relocate: [{ cwd: string }, { cwd: string }];
  files: [{ query: string }, { paths: string[] }];
}

/** What a host does with a session's files. Transports carry these without naming them. */
export type WorkOperation = keyof Operations;
export type WorkParams<Name extends WorkOperation> = Operations[Name][0];
export type WorkResult<Name extends WorkOperation> = Operations[Name][1];
