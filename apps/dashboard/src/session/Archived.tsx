import { mayDelete, type SessionSummary } from '@acphub/client';
import { useHub } from '../hub/context.ts';
import { useAction } from '../hub/use-action.ts';

/** In place of the composer. */
export function Archived({ summary }: { summary?: SessionSummary }) {
  const { client, person } = useHub();
  const { run, blocked, busy } = useAction();
  return (
    <p className="watching">
      This session is archived.{' '}
      {summary && mayDelete(person, summary) && (
        <button
          type="button"
          className="link"
          disabled={blocked}
          onClick={() => run(() => client.request('_acphub/archive', { sessionId: summary.id, archived: false }))}
        >
          {busy ? 'Bringing it back…' : 'Unarchive'}
        </button>
      )}
    </p>
  );
}
