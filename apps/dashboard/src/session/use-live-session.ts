import { Session, type SessionView } from '@acphub/client';
import { useEffect, useState } from 'react';
import { flushSync } from 'react-dom';
import { useHub } from '../hub/context.ts';
import { toast } from '../ui/Toasts.tsx';

/** The first change shows at once; later ones are gathered for this long. */
const GATHER_MS = 60;
/** A few screens of history: the rest is fetched as the reader scrolls up. */
const PAGE_BYTES = 64 * 1024;

interface LiveSession {
  session: Session;
  view: SessionView;
  /** Counts the pages of history. A render in which it changes has nothing new at the transcript's end. */
  pages: number;
}

/** Holds a session open while the component is mounted. Undefined until it has loaded, or failed to. */
export function useLiveSession(id: string): LiveSession | undefined {
  const { client } = useHub();
  const [live, setLive] = useState<LiveSession>();
  useEffect(() => {
    const session = new Session(client, id, PAGE_BYTES);
    let latest = session.view.get();
    let shown = latest;
    let pages = 0;
    let advanced = false;
    let pause: number | undefined;

    function show() {
      shown = latest;
      // Never in a transition: the virtual list moves its scroll position even for a render that React discards.
      setLive({ session, view: shown, pages });
    }
    function gather() {
      pause = undefined;
      if (latest === shown) return;
      show();
      pause = window.setTimeout(gather, GATHER_MS);
    }
    // The list keeps the reader's place only if it grows at one end at a time.
    function showPage(view: SessionView) {
      flushSync(show);
      latest = view;
      pages++;
      flushSync(show);
    }

    const unsubscribe = session.view.subscribe((view) => {
      // A view that changed without an event has gained a page of earlier history.
      const isPage = latest.loaded && !advanced && !view.ended;
      advanced = false;
      if (isPage) return showPage(view);
      latest = view;
      if (pause === undefined) gather();
    });
    session.onEvent((event) => {
      if (event.type === 'update' && event.update.sessionUpdate === 'notice') {
        const { severity, title, description } = event.update;
        toast(severity, description ? `${title}: ${description}` : title);
      } else advanced = true;
    });
    return () => {
      unsubscribe();
      clearTimeout(pause);
      session.close();
    };
  }, [client, id]);
  return live;
}
