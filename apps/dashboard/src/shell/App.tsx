import type { HubClient } from '@acphub/client';
import { Unplug } from 'lucide-react';
import { useMemo } from 'react';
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

function Connected({ client }: { client: HubClient }) {
  const { state, person, error } = useObservable(client.status);
  const online = state === 'open';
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
          <Shell />
        </Contained>
      </Moving>
    </HubContext>
  );
}
