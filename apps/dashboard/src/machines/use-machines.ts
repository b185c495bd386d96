import { useEffect } from 'react';
import { useSessions } from '../hub/context.ts';
import { useQuery } from '../hub/use-query.ts';

const REFRESH_MS = 3000;

/** The hub does not announce machines that come and go, so this asks while the page is looked at. */
export function useMachines() {
  const sessions = useSessions() ?? [];
  const lost = sessions.filter(({ status }) => status === 'unreachable').length;
  const { result, refresh } = useQuery('_acphub/workers', {}, `${sessions.length} ${lost}`);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || refresh(), REFRESH_MS);
    return () => clearInterval(timer);
  }, [refresh]);
  return { machines: result?.workers, refresh };
}
