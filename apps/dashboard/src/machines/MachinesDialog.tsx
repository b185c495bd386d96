import { isLoopback, isWorkerName, joinCommand, nameForHost } from '@acphub/client';
import { useState } from 'react';
import { moment } from '../format.ts';
import { useHub } from '../hub/context.ts';
import { CopyField } from '../ui/CopyButton.tsx';
import { type Closable, Dialog } from '../ui/Dialog.tsx';
import { Choice, Form, Labelled, textField, VERBATIM } from '../ui/Form.tsx';
import { MachineCards } from './MachineCards.tsx';
import { useMachines } from './use-machines.ts';

interface Invited {
  name: string;
  url: string;
  expiresAt: number;
}

function JoinCommand({ name, url, expiresAt }: Invited) {
  return (
    <div className="new-link">
      <CopyField text={joinCommand(url)} label="Command" />
      <p className="muted">
        Run this on {name} before {moment(expiresAt)}. It works once, and is shown only now.
        {isLoopback(new URL(url).hostname) &&
          ' Its address leads to the hub only from this machine: for another, use ssh.'}
      </p>
    </div>
  );
}

export function MachinesDialog({ onClose }: Closable) {
  const { client } = useHub();
  const { machines, refresh } = useMachines();
  const [ssh, setSsh] = useState(() => isLoopback(new URL(client.status.get().url ?? location.href).hostname));
  const [invited, setInvited] = useState<Invited>();
  const isWaiting = invited && machines?.find(({ name }) => name === invited.name)?.state !== 'ready';

  async function add(fields: FormData) {
    const given = textField(fields, 'machine');
    if (ssh) await client.request('_acphub/workers/add', nameForHost(given));
    else if (!isWorkerName(given)) throw new Error("A machine's name has only letters, digits, - and _.");
    else setInvited({ name: given, ...(await client.request('_acphub/workers/invite', { name: given })) });
    refresh();
  }

  return (
    <Dialog title="Machines" onClose={onClose}>
      <Form submit={ssh ? 'Add' : 'Invite'} pending={ssh ? 'Connecting…' : undefined} onSubmit={add}>
        <fieldset className="choices">
          <legend>Add a machine</legend>
          <Choice
            label="Through ssh"
            hint="The hub starts it, with your ssh config"
            name="way"
            checked={ssh}
            onChange={() => setSsh(true)}
          />
          <Choice
            label="With a command"
            hint="It dials the hub's address"
            name="way"
            checked={!ssh}
            onChange={() => setSsh(false)}
          />
        </fieldset>
        <Labelled label={ssh ? 'Host' : 'Name'}>
          {(id) => <input id={id} name="machine" placeholder={ssh ? 'user@box' : 'box'} required {...VERBATIM} />}
        </Labelled>
      </Form>
      {isWaiting && <JoinCommand {...invited} />}
      {machines && machines.length > 0 && (
        <footer>
          <MachineCards
            machines={machines}
            onChanged={() => {
              setInvited(undefined);
              refresh();
            }}
          />
        </footer>
      )}
    </Dialog>
  );
}
