import { LOCAL, type WorkerInfo } from '@acphub/client';
import { Labelled } from '../ui/Form.tsx';

interface Props {
  workers: WorkerInfo[];
  value: string;
  /** What choosing none means, if that is not the hub's own machine. */
  none?: string;
  onChange(worker: string): void;
}

const stateOf = ({ state, draining, live, capacity }: WorkerInfo) =>
  state !== 'ready' ? state : draining ? 'draining' : `${live} of ${capacity} running`;

export function WorkerPicker({ workers, value, none, onChange }: Props) {
  if (workers.length === 0) return null;
  const isLocalDefault = !none && workers[0]?.name === LOCAL;
  return (
    <Labelled label="Machine">
      {(id) => (
        <select id={id} value={value} onChange={({ target }) => onChange(target.value)}>
          {!isLocalDefault && <option value="">{none ?? 'Any'}</option>}
          {workers.map((worker) => (
            <option
              key={worker.name}
              value={isLocalDefault && worker.name === LOCAL ? '' : worker.name}
              disabled={worker.draining || worker.state !== 'ready'}
            >
              {`${worker.name} (${stateOf(worker)})`}
            </option>
          ))}
        </select>
      )}
    </Labelled>
  );
}
