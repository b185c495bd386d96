import type { SessionEvent, SessionState } from '@acphub/protocol';

const MAX_NOTES = 20;

/** Has the agent told something with its next prompt. Claude Code would attach any file that follows an @. */
export const noteFor = ({ notes = [] }: SessionState, text: string): SessionEvent => ({
  type: 'notes_changed',
  notes: [...notes, `[acphub] ${text.replace(/(^|\s)@/g, '$1\\@')}`].slice(-MAX_NOTES),
});
