import { listed, mayCreateSessions } from '@acphub/client';
import { Compass, Unplug } from 'lucide-react';
import { Link, Redirect, Route, Switch } from 'wouter';
import { openDialog } from '../dialogs/current.ts';
import { HubDialogs } from '../dialogs/HubDialogs.tsx';
import { sessionPath } from '../format.ts';
import { navigate } from '../history.ts';
import { useHub } from '../hub/context.ts';
import { OverviewPage } from '../overview/OverviewPage.tsx';
import { SessionPage } from '../session/SessionPage.tsx';
import { Empty } from '../ui/Empty.tsx';
import { Toasts, toast } from '../ui/Toasts.tsx';
import { useDroppedFiles } from '../ui/use-dropped-files.ts';
import { stepFocus, useKeys } from '../ui/use-keys.ts';
import { Attention } from './Attention.tsx';
import { Sidebar } from './Sidebar.tsx';

export function Shell() {
  const { client, person, online } = useHub();
  useKeys({
    n: mayCreateSessions(person) && (() => openDialog('new')),
    o: () => navigate('/'),
    j: () => stepFocus('[data-session-link]', 1),
    k: () => stepFocus('[data-session-link]', -1),
    a: () => stepFocus('[data-ask]', 1),
    '/': () => openDialog('search'),
    '?': () => openDialog('keys'),
  });
  useDroppedFiles(window, (files) => {
    const names = files.map(({ name }) => name);
    toast('error', `Not attached: ${listed(names, 3)}. Drop images on a session that you can prompt.`);
  });
  return (
    <div className="shell">
      {!online && (
        <div className="banner" role="alert">
          <Unplug />
          <span>The link to the hub is lost. Reconnecting; what you see may be out of date.</span>
          <button type="button" className="link" onClick={() => client.reconnect()}>
            Try now
          </button>
        </div>
      )}
      <Switch>
        <Route path="/">
          {person.sessionId ? <Redirect to={sessionPath(person.sessionId)} replace /> : <OverviewPage />}
        </Route>
        <Route path="/sessions/:id">
          {({ id }) => (
            <div className="split">
              {!person.sessionId && <Sidebar current={id} />}
              <SessionPage key={id} id={id} />
            </div>
          )}
        </Route>
        <Route>
          <main className="centered">
            <Empty icon={Compass} title="There is no such page">
              <Link href="/" className="button">
                Go to the overview
              </Link>
            </Empty>
          </main>
        </Route>
      </Switch>
      <Attention />
      <HubDialogs />
      <Toasts />
    </div>
  );
}
