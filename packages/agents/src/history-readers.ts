import type { DriverMemory } from '@acphub/protocol';
import { claudeFiles } from './claude/conversation-files.ts';
import { claudeHistory } from './claude/stored-conversations.ts';
import { codexFiles } from './codex/conversation-files.ts';
import { codexHistory } from './codex/stored-threads.ts';
import type { ConversationFiles } from './conversation-files.ts';
import type { Profile } from './profiles.ts';
import type { History } from './stored-turns.ts';

export const historyOf = ({ driver }: Profile): History | undefined =>
  driver === 'claude' ? claudeHistory : driver === 'codex' ? codexHistory : undefined;

/** Absent for an agent that keeps its conversations in a way that is not known, and so cannot be moved. */
export const conversationFilesOf = ({ driver }: Profile): ConversationFiles | undefined =>
  driver === 'claude' ? claudeFiles : driver === 'codex' ? codexFiles : undefined;

/** Whether the agent can fork its conversation at the point where it had this memory, although it has gone on since. */
export const canForkEarlier = ({ driver }: Profile, memory: DriverMemory | undefined): boolean =>
  (driver === 'claude' && memory?.lastMessage !== undefined) || (driver === 'codex' && memory?.lastTurn !== undefined);
