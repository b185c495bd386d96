import { atLeast, type PermissionAsk, PLAN_APPROVAL, type ProposalEvent, plainAnswer, textBlock } from '@acphub/client';
import { ScrollText } from 'lucide-react';
import { Markdown } from '../content/Markdown.tsx';
import { useHub } from '../hub/context.ts';
import { CopyButton } from '../ui/CopyButton.tsx';
import { AwaitingApprover } from './Choices.tsx';
import { ReasonedChoices } from './ReasonedChoices.tsx';
import { useAnswer } from './use-answer.ts';

const APPROVE_ONLY = [{ optionId: 'approve', name: 'Approve', kind: 'allow_once' as const }];
const WORDING = { open: 'Revise…', question: 'What should change?', submit: 'Send changes' };

interface Props {
  sessionId: string;
  proposal: ProposalEvent;
  ask?: PermissionAsk;
  /** The turn that ended on this plan without a request, so that the verdict goes to the agent as a prompt. */
  afterTurn?: string;
}

function Verdict({ sessionId, ask, afterTurn }: Omit<Props, 'proposal'>) {
  const { client } = useHub();
  const answer = useAnswer(sessionId, ask?.id);
  if (!answer) return <AwaitingApprover />;
  const say = (text: string, approvesPlan?: boolean) =>
    client.request('_acphub/send', { sessionId, prompt: [textBlock(text)], afterTurn, approvesPlan });
  const rejection = ask && plainAnswer(ask, 'reject');
  return (
    <ReasonedChoices
      sessionId={sessionId}
      subject={ask?.id ?? afterTurn ?? ''}
      wording={WORDING}
      options={ask?.options ?? APPROVE_ONLY}
      answer={ask ? answer : () => say(PLAN_APPROVAL.text, true)}
      reject={(message) => (rejection?.action === 'select' ? answer({ ...rejection, message }) : say(message))}
    />
  );
}

export function PlanCard({ sessionId, proposal, ask, afterTurn }: Props) {
  const { person } = useHub();
  const undecided = ask !== undefined || (afterTurn !== undefined && atLeast(person, 'approver'));
  return (
    <section className="plan" aria-label="Proposed plan" tabIndex={-1} data-ask={undecided || undefined}>
      <header>
        <ScrollText />
        <strong>Proposed plan</strong>
        {proposal.status === 'draft' && <span className="tag">Draft</span>}
        <span className="spacer" />
        <CopyButton text={proposal.content} label="Copy the plan" />
      </header>
      <div className="plan-text">
        <Markdown text={proposal.content} />
      </div>
      {undecided && (
        <footer>
          <Verdict sessionId={sessionId} ask={ask} afterTurn={ask ? undefined : afterTurn} />
        </footer>
      )}
    </section>
  );
}
