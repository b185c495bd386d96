import { Session, type SessionView } from '@acphub/client';
import { startTransition, useEffect, useState } from 'react';
import { useHub } from '../hub/context.ts';
import { toast } from '../ui/Toasts.tsx';

/** The first change shows at once; later ones are gathered for this long. */
const GATHER_MS = 60;
/** A few screens of history: the rest is fetched as the reader scrolls up. */
const PAGE_BYTES = 64 * 1024;

/** Holds a session open while the component is mounted. Undefined until it has loaded, or failed to. */
export function useLiveSession(id: string): { session: Session; view: SessionView } | undefined {
  const { client } = useHub();
  const [live, setLive] = useState<{ session: Session; view: SessionView }>();
  useEffect(() => {
    const session = new Session(client, id, PAGE_BYTES);
    let shown = session.view.get();
    let pause: number | undefined;
    function show() {
      pause = undefined;
      const view = session.view.get();
      if (view === shown) return;
      shown = view;
      // Its entries are copied on first use, which has to be before the next event changes them.
      void view.entries;
      startTransition(() => setLive({ session, view }));
      pause = window.setTimeout(show, GATHER_MS);
    }
    const unsubscribe = session.view.subscribe(() => pause ?? show());
    session.onEvent((event) => {
      if (event.type !== 'update' || event.update.sessionUpdate !== 'notice') return;
      const { severity, title, description } = event.update;
      toast(severity, description ? `${title}: ${description}` : title);
    });
    return () => {
      unsubscribe();
      clearTimeout(pause);
      session.close();
    };
  }, [client, id]);
  return live;
}
