import { useQuery } from '../hub/use-query.ts';
import { Fold } from '../ui/Fold.tsx';
import { Problem } from '../ui/Form.tsx';
import { SessionCard } from './SessionCard.tsx';

const MOST = 200;

/** `version` changes when a session may have been archived or brought back. */
export function ArchivedSessions({ version }: { version: string }) {
  const { result, error } = useQuery('_acphub/sessions', { archived: true, limit: MOST }, version);
  if (!result?.sessions.length) return <Problem>{error}</Problem>;
  const { sessions } = result;
  const heading = `Archived (${sessions.length < MOST ? sessions.length : `the latest ${MOST}; search finds the rest`})`;
  return (
    <section className="group" aria-label="Archived">
      <Fold id="archived" summary={<span className="eyebrow">{heading}</span>}>
        {() => (
          <div className="cards">
            {sessions.map((session) => (
              <SessionCard key={session.id} session={session} />
            ))}
          </div>
        )}
      </Fold>
    </section>
  );
}
