import { mayDelete, progressText, type SessionSummary } from '@acphub/client';
import { useHub, useObservable } from '../hub/context.ts';
import { useAction } from '../hub/use-action.ts';
import { useSessionState } from '../session/context.ts';

export function MoveNotice({ summary }: { summary?: SessionSummary }) {
  const { client, person } = useHub();
  const { move, turn } = useSessionState();
  const progress = useObservable(client.progress);
  const { run, blocked } = useAction();
  if (!move) return null;
  const isOwn = move.by.client === client.status.get().client;
  const doing = isOwn && progress ? progressText(progress) : 'Prompts wait until it is there.';
  return (
    <p className="watching" role="status">
      {turn ? `It moves to ${move.to} when this turn ends.` : `It is moving to ${move.to}. ${doing}`}{' '}
      {summary && mayDelete(person, summary) && (
        <button
          type="button"
          className="link"
          disabled={blocked}
          onClick={() => run(() => client.request('_acphub/move/cancel', { sessionId: summary.id }))}
        >
          Call it off
        </button>
      )}
    </p>
  );
}
