import type { HubClient } from '@acphub/client';
import { Unplug } from 'lucide-react';
import { useEffect, useMemo, useRef } from 'react';
import { Router } from 'wouter';
import { navigate } from '../history.ts';
import { HubContext, useObservable } from '../hub/context.ts';
import { account } from '../hub/sign-in.ts';
import { Contained } from '../ui/Contained.tsx';
import { Empty } from '../ui/Empty.tsx';
import { Moving } from '../ui/Spinner.tsx';
import { Shell } from './Shell.tsx';
import { SignIn } from './SignIn.tsx';

export function App() {
  const { client, refusal, redeeming } = useObservable(account);
  if (redeeming) return null;
  return client ? <Connected client={client} /> : <SignIn refusal={refusal} />;
}

/** An upgraded hub has another page, and no longer has the parts of this one that are loaded on demand. */
function useReloadOnChange(version: string | undefined) {
  const first = useRef(version);
  useEffect(() => {
    first.current ??= version;
    if (version !== first.current) location.reload();
  }, [version]);
}

function Connected({ client }: { client: HubClient }) {
  const { state, person, error, version } = useObservable(client.status);
  const online = state === 'open';
  useReloadOnChange(version);
  const hub = useMemo(() => person && { client, person, online }, [client, person, online]);
  if (!hub) {
    return (
      <main className="centered">
        {error && (
          <Empty icon={Unplug} title="Waiting for the hub">
            <p>{error.message} This page keeps trying.</p>
          </Empty>
        )}
      </main>
    );
  }
  return (
    <HubContext value={hub}>
      <Moving value={online}>
        <Contained>
          <Router aroundNav={(_, to, options) => navigate(to, options)}>
            <Shell />
          </Router>
        </Contained>
      </Moving>
    </HubContext>
  );
}
