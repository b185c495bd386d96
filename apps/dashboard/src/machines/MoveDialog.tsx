import { LOCAL, machineOf, type SessionSummary, type WorkerInfo } from '@acphub/client';
import { agentName } from '../format.ts';
import { useHub } from '../hub/context.ts';
import { type Closable, Dialog } from '../ui/Dialog.tsx';
import { Choice, Form, textField } from '../ui/Form.tsx';
import { useMachines } from './use-machines.ts';

function obstacleOf({ name, state, draining, agents }: WorkerInfo, agent: string): string | false {
  if (state !== 'ready') return state === 'away' ? 'Away' : 'Has not joined yet';
  return draining ? 'Draining' : name !== LOCAL && !agents.includes(agent) && `Has no ${agentName(agent)}`;
}

export function MoveDialog({ summary, onClose }: Closable & { summary: SessionSummary }) {
  const { client } = useHub();
  const others = useMachines().machines?.filter(({ name }) => name !== machineOf(summary));
  const first = others?.find((machine) => !obstacleOf(machine, summary.agent));

  async function move(fields: FormData) {
    const to = textField(fields, 'to');
    if (!to) throw new Error('No other machine can take this session now.');
    client.progress.set(undefined);
    await client.request('_acphub/move', { sessionId: summary.id, to, wait: false });
    onClose();
  }

  return (
    <Dialog title="Move to another machine" onClose={onClose}>
      {others?.length === 0 ? (
        <p>This hub has no other machine. Its owner can add one under Settings, Machines.</p>
      ) : (
        <Form submit="Move" onSubmit={move} onCancel={onClose}>
          <fieldset className="choices">
            <legend>Machine</legend>
            {others?.map((machine) => {
              const obstacle = obstacleOf(machine, summary.agent);
              return (
                <Choice
                  key={machine.name}
                  label={machine.name}
                  hint={obstacle || `${machine.live} of ${machine.capacity} running`}
                  name="to"
                  value={machine.name}
                  disabled={obstacle !== false}
                  defaultChecked={machine === first}
                />
              );
            })}
          </fieldset>
          <p className="muted">
            It goes on in a worktree there, with its files and the agent's memory. A running turn ends first.
          </p>
        </Form>
      )}
    </Dialog>
  );
}
