import { atLeast, mayCreateSessions, type TurnWork } from '@acphub/client';
import { GitFork, Redo2, Undo2 } from 'lucide-react';
import { sessionPath } from '../format.ts';
import { navigate } from '../history.ts';
import { useHub } from '../hub/context.ts';
import { useAction } from '../hub/use-action.ts';
import { useSession, useSessionState } from '../session/context.ts';
import { IconButton } from '../ui/IconButton.tsx';
import { useWork } from './context.ts';

/** What can be done with a turn that has ended. */
export function TurnActions({ turn }: { turn: TurnWork }) {
  const { client, person } = useHub();
  const { id: sessionId } = useSession();
  const state = useSessionState();
  const { openUndo } = useWork();
  const { run, blocked } = useAction();
  async function fork() {
    const forked = await client.request('session/fork', { sessionId, _meta: { acphub: { at: turn.number } } });
    navigate(sessionPath(forked.sessionId));
  }
  if (state.archived || !turn.changes) return null;
  return (
    <>
      {atLeast(person, 'approver') && turn.changes.files > 0 && (
        <button
          type="button"
          className="button"
          disabled={blocked || state.turn !== undefined}
          onClick={() => openUndo(turn)}
        >
          {turn.undone ? <Redo2 /> : <Undo2 />}
          {turn.undone ? 'Redo' : 'Undo'}
        </button>
      )}
      {mayCreateSessions(person) && (
        <IconButton icon={GitFork} label="Fork from this turn" disabled={blocked} onClick={() => run(fork)} />
      )}
    </>
  );
}
