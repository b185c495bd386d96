import type { acp, Conversation } from '@acphub/protocol';
import { claudeHistory } from './claude/history.ts';
import { codexHistory } from './codex/history.ts';
import type { AgentOutput } from './driver.ts';
import type { Profile } from './profiles.ts';

export type FoundConversation = Omit<Conversation, 'agent'>;

export type HistoryItem = AgentOutput | { type: 'prompt'; content: acp.ContentBlock[]; at: number };

/** Reads the conversations that an agent keeps for itself. It changes none of them. */
export interface History {
  /** The latest first. */
  list(profile: Profile, hubId: string, limit: number): Promise<FoundConversation[]>;
  read(profile: Profile, hubId: string, conversation: FoundConversation): AsyncIterable<HistoryItem>;
}

export const historyOf = ({ driver }: Profile): History | undefined =>
  driver === 'claude' ? claudeHistory : driver === 'codex' ? codexHistory : undefined;
