import { atLeast, type PermissionAsk, type ProposalEvent, plainAnswer, textBlock } from '@acphub/client';
import { ScrollText } from 'lucide-react';
import { useState } from 'react';
import { Markdown } from '../content/Markdown.tsx';
import { useHub } from '../hub/context.ts';
import { CopyButton } from '../ui/CopyButton.tsx';
import { Form, Labelled, textField } from '../ui/Form.tsx';
import { AwaitingApprover, Choices } from './Choices.tsx';
import { useAnswer } from './use-answer.ts';

const GO_AHEAD = [{ optionId: 'approve', name: 'Approve', kind: 'allow_once' as const }];

interface Props {
  sessionId: string;
  proposal: ProposalEvent;
  ask?: PermissionAsk;
  /** The agent ended its turn on this plan without asking, so the verdict goes to it as a prompt. */
  awaitsPrompt?: boolean;
}

function Verdict({ sessionId, ask }: Pick<Props, 'sessionId' | 'ask'>) {
  const { client } = useHub();
  const answer = useAnswer(sessionId, ask?.id ?? '');
  const [revising, setRevising] = useState(false);
  if (!answer) return <AwaitingApprover />;
  const say = (text: string) => client.request('_acphub/send', { sessionId, prompt: [textBlock(text)] });

  async function revise(fields: FormData) {
    const rejection = ask && plainAnswer(ask, 'reject');
    if (rejection) await answer?.(rejection);
    await say(textField(fields, 'changes'));
  }

  if (revising) {
    return (
      <Form submit="Send changes" onSubmit={revise} onCancel={() => setRevising(false)}>
        <Labelled label="What should change?">
          {(id) => <textarea id={id} name="changes" rows={3} required autoFocus />}
        </Labelled>
      </Form>
    );
  }
  return (
    <Choices
      options={ask?.options ?? GO_AHEAD}
      answer={ask ? answer : () => say('The plan is approved. Carry it out.')}
    >
      <button type="button" className="button" onClick={() => setRevising(true)}>
        Revise…
      </button>
    </Choices>
  );
}

export function PlanCard({ sessionId, proposal, ask, awaitsPrompt }: Props) {
  const { person } = useHub();
  const undecided = ask !== undefined || (awaitsPrompt && atLeast(person, 'approver'));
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
          <Verdict sessionId={sessionId} ask={ask} />
        </footer>
      )}
    </section>
  );
}
