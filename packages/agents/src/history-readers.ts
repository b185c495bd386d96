import { claudeHistory } from './claude/stored-conversations.ts';
import { codexHistory } from './codex/stored-threads.ts';
import type { Profile } from './profiles.ts';
import type { History } from './stored-turns.ts';

export const historyOf = ({ driver }: Profile): History | undefined =>
  driver === 'claude' ? claudeHistory : driver === 'codex' ? codexHistory : undefined;
