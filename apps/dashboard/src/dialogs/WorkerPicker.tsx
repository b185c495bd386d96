import type { WorkerInfo } from '@acphub/client';
import { Labelled } from '../ui/Form.tsx';

interface Props {
  workers: WorkerInfo[];
  value: string;
  onChange(worker: string): void;
}

export function WorkerPicker({ workers, value, onChange }: Props) {
  if (workers.length === 0) return null;
  return (
    <Labelled label="Worker">
      {(id) => (
        <select id={id} value={value} onChange={({ target }) => onChange(target.value)}>
          <option value="">Any</option>
          {workers.map(({ name, live, capacity, draining }) => (
            <option key={name} value={name} disabled={draining}>
              {`${name} (${draining ? 'draining' : `${live} of ${capacity} running`})`}
            </option>
          ))}
        </select>
      )}
    </Labelled>
  );
}
