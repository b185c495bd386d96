import type { acp, Subagent, SubagentInfo } from '@acphub/client';
import { doneIn } from '@acphub/client';
import { Bot } from 'lucide-react';
import { use } from 'react';
import { Fold } from '../ui/Fold.tsx';
import { Tally } from '../ui/Progress.tsx';
import { Moving, Spinner } from '../ui/Spinner.tsx';
import { Steps } from './Steps.tsx';

const ENDINGS = { completed: 'Done', failed: 'Failed', cancelled: 'Stopped' };

export function SubagentLine({
  subagent: { title, status },
  checklist,
}: {
  subagent: SubagentInfo;
  checklist: acp.PlanEntry[];
}) {
  return (
    <>
      <Bot />
      <span className="clip">{title}</span>
      {checklist.length > 0 && <Tally done={doneIn(checklist)} total={checklist.length} />}
      {status === 'running' ? (
        <Spinner />
      ) : (
        <span className={status === 'failed' ? 'tag bad' : 'tag'}>{ENDINGS[status]}</span>
      )}
    </>
  );
}

/** The subagents that `parent` started, each with its checklist and its own subagents. */
export function SubagentTree({ subagents, parent }: { subagents: Subagent[]; parent?: string }) {
  const moving = use(Moving);
  const children = subagents.filter((subagent) => subagent.parent === parent);
  if (children.length === 0) return null;
  return (
    <ul className="subagents" aria-label="Subagents">
      {children.map((subagent) => {
        const { id, status, checklist, steps } = subagent;
        const latest = status === 'running' && checklist.length === 0 ? steps.at(-1)?.title : undefined;
        const inside = () => (
          <>
            <Moving value={moving && status === 'running'}>
              <Steps steps={checklist} />
            </Moving>
            {latest && <p className="muted clip">{latest}</p>}
            <SubagentTree subagents={subagents} parent={id} />
          </>
        );
        const hasInside = latest || checklist.length > 0 || subagents.some((other) => other.parent === id);
        return (
          <li key={id}>
            <Fold
              id={id}
              className="branch"
              startsOpen={status === 'running'}
              summary={<SubagentLine subagent={subagent} checklist={checklist} />}
            >
              {hasInside ? inside : undefined}
            </Fold>
          </li>
        );
      })}
    </ul>
  );
}
