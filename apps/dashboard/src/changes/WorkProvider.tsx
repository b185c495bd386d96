import { mayDelete, type SessionSummary, type TurnWork } from '@acphub/client';
import { type ReactNode, useEffect, useMemo, useState } from 'react';
import { useHub } from '../hub/context.ts';
import { useQuery } from '../hub/use-query.ts';
import { useSession, useSessionState } from '../session/context.ts';
import { WorkContext } from './context.ts';
import { LandDialog } from './LandDialog.tsx';
import { UndoDialog } from './UndoDialog.tsx';

/** The session's turns by number, and the dialogs that must outlast the row that opened them. */
export function WorkProvider({ summary, children }: { summary?: SessionSummary; children: ReactNode }) {
  const { person } = useHub();
  const session = useSession();
  const { work, archived } = useSessionState();
  const { result, refresh } = useQuery('_acphub/turns', work && { sessionId: session.id }, work?.turn?.id);
  useEffect(
    () => session.onEvent(({ type }) => (type === 'turn_changed' || type === 'turn_reversed') && refresh()),
    [session, refresh],
  );
  const [undoing, setUndoing] = useState<TurnWork>();
  const [landing, setLanding] = useState(false);
  const mayLand = summary?.worktree !== undefined && !archived && mayDelete(person, summary);
  const view = useMemo(
    () => ({
      turns: result?.turns ?? [],
      openUndo: setUndoing,
      openLanding: mayLand ? () => setLanding(true) : undefined,
    }),
    [result, mayLand],
  );
  return (
    <WorkContext value={view}>
      {children}
      {undoing && (
        <UndoDialog turn={undoing.number} redo={undoing.undone ?? false} onClose={() => setUndoing(undefined)} />
      )}
      {landing && summary?.worktree && (
        <LandDialog worktree={summary.worktree} cwd={summary.cwd} onClose={() => setLanding(false)} />
      )}
    </WorkContext>
  );
}
