import { atLeast, counted, LOCAL, machineOf, type WorkerInfo } from '@acphub/client';
import { Server } from 'lucide-react';
import { useState } from 'react';
import { agentName } from '../format.ts';
import { useHub, useSessions } from '../hub/context.ts';
import { Form, Problem } from '../ui/Form.tsx';
import { Ago } from '../ui/Time.tsx';

const STATES = { ready: undefined, away: 'Away', invited: 'Invited' };

function MachineCard({
  machine,
  removable,
  onRemoved,
}: {
  machine: WorkerInfo;
  removable: boolean;
  onRemoved(): void;
}) {
  const { name, state, labels, agents, capacity, live, draining, version, heardAt, problem, ssh } = machine;
  const { client } = useHub();
  const [removing, setRemoving] = useState(false);
  const sessions = (useSessions() ?? []).filter((session) => machineOf(session) === name).length;
  const tag = STATES[state] ?? (draining && 'Draining');
  const facts = [...agents.map(agentName), ...Object.entries(labels).map((label) => label.join('='))];
  return (
    <li className="card" aria-label={name}>
      <header>
        <Server />
        <h3 className="clip">{name}</h3>
        {tag && <span className="tag">{tag}</span>}
        {state === 'ready' && <span className="figure">{`${live} of ${capacity} running`}</span>}
      </header>
      <p className="muted">{facts.join(' · ') || 'It has not joined yet.'}</p>
      <Problem>{problem}</Problem>
      {removing ? (
        <Form
          submit={`Remove ${name}`}
          danger
          onSubmit={() => client.request('_acphub/workers/remove', { name }).then(onRemoved)}
          onCancel={() => setRemoving(false)}
        >
          <p>
            It loses its access to this hub, and its agents are ended.
            {sessions > 0 && ` It has ${counted(sessions, 'session')}, which can then only be read and deleted.`}
          </p>
        </Form>
      ) : (
        <div className="facts">
          {version && <span className="fact">acphub {version}</span>}
          {ssh && <span className="fact">{ssh}</span>}
          {heardAt && (
            <span className="fact">
              Heard <Ago at={heardAt} />
            </span>
          )}
          {removable && (
            <button type="button" className="link" aria-label={`Remove ${name}`} onClick={() => setRemoving(true)}>
              Remove
            </button>
          )}
        </div>
      )}
    </li>
  );
}

export function MachineCards({ machines, onChanged }: { machines: WorkerInfo[]; onChanged(): void }) {
  // A cluster's list has no machine of the hub's own, and its workers are not the gateway's to remove.
  const isOwner = atLeast(useHub().person, 'owner') && machines[0]?.name === LOCAL;
  return (
    <ul className="cards">
      {machines.map((machine) => (
        <MachineCard
          key={machine.name}
          machine={machine}
          removable={isOwner && machine.name !== LOCAL}
          onRemoved={onChanged}
        />
      ))}
    </ul>
  );
}
