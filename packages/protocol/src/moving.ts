// Taking a session, or the work that it is to land, from one machine to another.
import type { Env } from './environment.ts';
import { ErrorCode, HubError } from './errors.ts';
import type { DriverMemory } from './events.ts';
import type { Author } from './people.ts';
import type { Remark } from './remarks.ts';
import type { Journal } from './seams.ts';
import type { SessionIdentity, Worktree } from './summary.ts';
import type { Landing, WorkParams } from './work.ts';

/** The repository that a session came from, and lands in. */
export interface Origin {
  worker: string;
  project: string;
  /** The top of the project's checkout, and the project's path below that. */
  root: string;
  prefix: string;
  /** The branch that the session lands on. */
  base?: string;
  /** The project's setup command, and the way from the project to the folder that it runs in. */
  setup?: { command: string; folder: string };
  /** The uncommitted files that were sent from the checkout: the id of each one's content, or nothing if it was deleted. */
  sent?: Record<string, string>;
}

/** The part of a session's stored settings that says which machine runs it, and that goes along when it moves. */
export interface Placement extends SessionIdentity {
  origin?: Origin;
  shelved?: { uncommitted: boolean };
  wireLog?: boolean;
  /** An editor made it, so nobody has said yet that the project's own hooks may run. */
  needsTrust?: boolean;
}

/** The name of the attachment that has those settings. Its `worker` changes only in the commit of an `owner_changed` event. */
export const SPEC = 'spec';

/**
 * The only attachment that is left of a session that was deleted while its worker was away. It has what the worker
 * needs of the session's placement to delete its files, and the worker then removes it.
 */
export const DELETED_SPEC = 'hub/deleted';

export async function readPlacement(journal: Pick<Journal, 'attachment'>, id: string): Promise<Placement | undefined> {
  const json = await journal.attachment(id, SPEC);
  return json === undefined ? undefined : JSON.parse(json);
}

export const sessionElsewhere = () =>
  new HubError(ErrorCode.elsewhere, 'The session has just moved to another machine. Try again.');

/** Commits of one repository that a machine is ready to send. A submodule has a path. */
export interface OfferedHistory {
  path: string;
  tips: string[];
  /** Some of their ancestors, so that the receiver can say where its own history ends. */
  samples: string[];
  /** Where a shallow clone's history is cut off. */
  shallow: string[];
}

export interface Offer {
  parcel: string;
  histories: OfferedHistory[];
}

/** What a copy of a repository needs of the user's git settings. */
export interface GitSettings {
  config: Record<string, string>;
  excludes: string;
}

export interface Departure extends Offer {
  attempt: number;
  /** The session has no work of its own yet. */
  fresh: boolean;
  origin: Origin;
  driver?: string;
  memory?: DriverMemory;
  head: string;
  worktree: Pick<Worktree, 'branch' | 'base' | 'squashed' | 'landed'>;
  baseTip?: string;
  /** The snapshot that has the uncommitted files, and all of the session's. */
  files?: string;
  snapshots: string[];
  /** Untracked folders that are repositories of their own. */
  nested: string[];
  settings: GitSettings;
}

/** What the session's journal is to say, once the receiver has everything. */
export interface Arrival {
  spec: string;
  memory?: DriverMemory;
  remarks: Remark[];
  needsSetup: boolean;
}

export interface LandingOffer extends Offer {
  /** The worktree's branch and commit, the commit that it is merging, and one with all its files on top of those. */
  branch: string;
  head: string;
  merging?: string;
  draft: string;
  worktree: Worktree;
  message: string;
  /** The snapshot that the draft stands for. */
  snapshot?: string;
}

export interface LandingReceipt extends Offer {
  landing: Landing;
  /** Where the branch is now, the commit that has to be merged into it, and where the base is. */
  head: string;
  merging?: string;
  baseTip?: string;
  squashed?: Worktree['squashed'];
  /** Sent files whose changes have stayed uncommitted. */
  leftOut?: string[];
}

/** A landing that has succeeded on the project's machine, which keeps this until the session has recorded it. */
export interface UnrecordedLanding {
  offer: LandingOffer;
  receipt: LandingReceipt;
  how: WorkParams<'land'>['how'];
  by: Author;
}

/** What a host does for a move or a landing. A gateway calls both ends in turn, so machines never call each other. */
export interface Shipping {
  /**
   * Ends the agent and offers the session's files. `driver` identifies the gateway that runs the move. Resolves to
   * nothing if the session cannot leave yet, or another gateway is moving it.
   */
  depart(sessionId: string, moveId: string, driver: string): Promise<Departure | undefined>;
  /** Makes a worktree and the agent's own files from a parcel. The session is not this host's yet. */
  arrive(placement: Placement, departure: Departure, env?: Env): Promise<Arrival>;
  /** Gives the session to the host that it has arrived at, in one commit. */
  passOn(sessionId: string, attempt: number, arrival: Arrival): Promise<void>;
  /** The attempts to move a session that this host has not cleared up after. */
  unsettledMoves(): Promise<{ sessionId: string; attempt: number }[]>;
  /** For an attempt that is over: the owner takes the session up, and the other host frees its worktree. */
  settle(sessionId: string, attempt: number): Promise<void>;
  /** Resolves once the agent is ready, and the worktree has its first snapshot. */
  wake(sessionId: string): Promise<void>;
  /** Ends the agents and deletes the files of sessions that were deleted without this host, and then unused mirrors. */
  deleteLeftovers(): Promise<void>;

  offerLanding(sessionId: string, params: WorkParams<'land'>, by: Author): Promise<LandingOffer | Landing>;
  landOffer(
    placement: Placement,
    offer: LandingOffer,
    params: WorkParams<'land'>,
    by: Author,
    env?: Env,
  ): Promise<LandingReceipt>;
  /** Ends the hooks of a `landOffer`, and with them the landing. */
  stopLanding(sessionId: string): Promise<void>;
  /** Deletes the merged branches that a deleted session has left in its project. */
  dropBranches(placement: Placement): Promise<void>;
  finishLanding(
    sessionId: string,
    offer: LandingOffer,
    receipt: LandingReceipt,
    params: WorkParams<'land'>,
    by: Author,
  ): Promise<Landing>;
  /** The ids of the sessions that have an unrecorded landing here, or one under way. */
  unrecordedLandings(): Promise<string[]>;
  /** Offers its receipt again, in a new parcel. */
  offerUnrecordedLanding(sessionId: string): Promise<UnrecordedLanding | undefined>;
  forgetLanding(sessionId: string): Promise<void>;

  /** Resolves, for each history, to the samples that this host has. */
  expectParcel(sessionId: string, origin: Origin, offer: Offer): Promise<string[][]>;
  /** Resolves to the parcel's files, and their sizes. */
  pack(parcel: string, known: string[][]): Promise<Record<string, number>>;
  /** Pieces are in base64. */
  readParcel(parcel: string, file: string, offset: number, bytes: number): Promise<string>;
  writeParcel(parcel: string, file: string, offset: number, data: string): Promise<void>;
  dropParcel(parcel: string): Promise<void>;
}
