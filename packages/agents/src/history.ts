import { claudeHistory } from './claude/history.ts';
import { codexHistory } from './codex/history.ts';
import type { Profile } from './profiles.ts';
import type { History } from './stored-turns.ts';

export const historyOf = ({ driver }: Profile): History | undefined =>
  driver === 'claude' ? claudeHistory : driver === 'codex' ? codexHistory : undefined;
