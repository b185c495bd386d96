const MAX_SEGMENTS = 24;

export const Tally = ({ done, total }: { done: number; total: number }) => (
  <span className="figure">{`${done}/${total}`}</span>
);

/** One segment for each step, or for each share of a long list. */
export function Progress({ done, total, active }: { done: number; total: number; active: boolean }) {
  const segments = Math.min(total, MAX_SEGMENTS);
  const filled = Math.floor((done / total) * segments);
  const stateOf = (index: number) => (index < filled ? 'done' : index === filled && active ? 'active' : 'todo');
  return (
    <span
      className="progress"
      role="progressbar"
      aria-label="Steps done"
      aria-valuenow={done}
      aria-valuemax={total}
      data-complete={done === total}
    >
      {Array.from({ length: segments }, (_, index) => (
        <span key={index} data-state={stateOf(index)} />
      ))}
    </span>
  );
}
