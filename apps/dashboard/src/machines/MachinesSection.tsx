import { MachineCards } from './MachineCards.tsx';
import { useMachines } from './use-machines.ts';

/** A hub on one machine shows none. */
export function MachinesSection() {
  const { machines, refresh } = useMachines();
  if (!machines?.length) return null;
  return (
    <section className="group" aria-label="Machines">
      <h2 className="eyebrow">
        Machines <span className="figure">{machines.length}</span>
      </h2>
      <MachineCards machines={machines} onChanged={refresh} />
    </section>
  );
}
