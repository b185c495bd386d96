// Conversations as the agents keep them for themselves.
import { open } from 'node:fs/promises';
import { type acp, type Conversation, type DriverMemory, ErrorCode, HubError, type Outcome } from '@acphub/protocol';
import type { AgentOutput } from './driver.ts';
import type { Profile } from './profiles.ts';

export type FoundConversation = Omit<Conversation, 'agent'>;

export interface StoredTurn {
  /** Absent for a turn that the agent began by itself. */
  prompt?: acp.ContentBlock[];
  startedAt?: number;
  endedAt?: number;
  outcome: Outcome;
  items: (AgentOutput | { type: 'steered'; content: acp.ContentBlock[]; at?: number })[];
}

export const CUT_OFF: Outcome = {
  stopReason: 'interrupted',
  error: { code: ErrorCode.unavailable, message: "The agent's own record of this turn has no end." },
};

/** The refusal to read a conversation whose last turn is still running, and would be stored as one that was cut off. */
export const busyElsewhere = ({ name }: Profile): HubError =>
  new HubError(
    ErrorCode.conflict,
    `This conversation has a turn under way in another ${name}, such as a terminal's. Try again once that has ended.`,
  );

/** How much of an agent's conversation a session has already. */
export interface KnownTurns {
  memory: DriverMemory;
  /** Whatever began before this moment is in the session. */
  since: number;
}

export interface ConversationToRead {
  profile: Profile;
  lineage: string;
  nativeId: string;
  cwd: string;
}

/** Reads the conversations that an agent keeps for itself. It changes none of them. */
export interface History {
  /** The latest first. */
  list(
    profile: Profile,
    lineage: string,
    wanted: (nativeId: string) => boolean,
    limit: number,
  ): Promise<FoundConversation[]>;
  /** The turns that the model has, or with `known` those that were added elsewhere. Finding none of those is quick. */
  read(reading: ConversationToRead, known?: KnownTurns): AsyncIterable<StoredTurn>;
}

/** The whole lines among a file's last `bytes`, and whether they are all of it. */
export async function lastLines(path: string, bytes: number): Promise<{ lines: string[]; whole: boolean }> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    const start = Math.max(0, size - bytes);
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(size - start), 0, size - start, start);
    return {
      lines: buffer
        .toString('utf8', 0, bytesRead)
        .split('\n')
        .slice(start > 0 ? 1 : 0),
      whole: start === 0,
    };
  } finally {
    await file.close();
  }
}
