import type { acp } from '@acphub/client';
import {
  activeStep,
  counted,
  doneIn,
  duration,
  hasChanges,
  type StepWork,
  wordingOf,
  workOfSteps,
} from '@acphub/client';
import { ChevronDown, ListChecks } from 'lucide-react';
import { memo, useEffect, useRef } from 'react';
import { Link } from 'wouter';
import { Counts } from '../content/Diff.tsx';
import { changesPath } from '../format.ts';
import { useRemembered } from '../storage.ts';
import { Progress } from '../ui/Progress.tsx';
import { Elapsed } from '../ui/Time.tsx';
import { useKeys } from '../ui/use-keys.ts';
import { useSession, useSessionState } from './context.ts';
import { Mark, Steps } from './Steps.tsx';
import { SubagentTree } from './SubagentTree.tsx';

function Headline({ steps, running }: { steps: acp.PlanEntry[]; running: number }) {
  const step = activeStep(steps) ?? steps.find(({ status }) => status === 'pending');
  const otherwise = steps.length > 0 ? 'All steps done' : `${counted(running, 'subagent')} at work`;
  return (
    <>
      <Mark status={step?.status ?? (steps.length > 0 ? 'completed' : 'in_progress')} />
      <strong className="clip">{step ? wordingOf(step) : otherwise}</strong>
    </>
  );
}

function StepFacts({ number, time, changes, combinedWith = [] }: Partial<StepWork> & { number: number }) {
  const { id } = useSession();
  return (
    <span className="step-facts">
      {changes && hasChanges(changes) && (
        <Link href={changesPath(id, `step-${number}`)}>
          <span className="visually-hidden">{`Changes of step ${number}: `}</span>
          {combinedWith.length > 0 && <span className="figure">{`with step ${combinedWith.join(', ')}`}</span>}
          <Counts {...changes} />
        </Link>
      )}
      {time &&
        (time.since ? <Elapsed since={time.since - time.ms} /> : <span className="figure">{duration(time.ms)}</span>)}
    </span>
  );
}

/** The agent's task list, pinned above the composer. */
export const Checklist = memo(() => {
  const state = useSessionState();
  const { checklist, checklistIsPast: past, subagents } = state;
  const [open, setOpen] = useRemembered('checklist-open', matchMedia('(min-width: 700px)').matches);
  const body = useRef<HTMLDivElement>(null);
  const active = checklist.findIndex(({ status }) => status === 'in_progress');
  const running = subagents.filter(({ status }) => status === 'running').length;
  useKeys({ c: () => setOpen(!open) });
  useEffect(() => {
    if (open && active >= 0)
      body.current?.querySelector('li[data-status=in_progress]')?.scrollIntoView({ block: 'nearest' });
  }, [open, active]);

  if (checklist.length === 0 && running === 0) return null;
  const work = workOfSteps(state);
  const [done, total] = [doneIn(checklist), checklist.length];
  return (
    <section className="checklist" aria-label="Checklist">
      <button type="button" className="checklist-head" aria-expanded={open} onClick={() => setOpen(!open)}>
        {open || past ? (
          <>
            <ListChecks />
            <strong className="clip">
              {past ? 'Checklist of an earlier turn' : total > 0 ? 'Checklist' : 'Subagents'}
            </strong>
          </>
        ) : (
          <Headline steps={checklist} running={running} />
        )}
        {total > 0 && !past && <span className="count">{`${done} of ${total}`}</span>}
        <ChevronDown className="chevron" />
      </button>
      {total > 0 && !past && <Progress done={done} total={total} active={active >= 0} />}
      {open && (
        <div ref={body} className="checklist-body" tabIndex={0}>
          <Steps steps={checklist} after={(index) => <StepFacts number={index + 1} {...work[index]} />} />
          <SubagentTree subagents={subagents} />
        </div>
      )}
    </section>
  );
});
