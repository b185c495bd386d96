import { atLeast, type PermissionAsk, PLAN_APPROVAL, type ProposalEvent, plainAnswer, textBlock } from '@acphub/client';
import { ScrollText } from 'lucide-react';
import { useState } from 'react';
import { Markdown } from '../content/Markdown.tsx';
import { useHub } from '../hub/context.ts';
import { draftKey, useRemembered } from '../storage.ts';
import { CopyButton } from '../ui/CopyButton.tsx';
import { Form, Labelled } from '../ui/Form.tsx';
import { AwaitingApprover, Choices } from './Choices.tsx';
import { toastIfLost, useAnswer } from './use-answer.ts';

const GO_AHEAD = [{ optionId: 'approve', name: 'Approve', kind: 'allow_once' as const }];

interface Props {
  sessionId: string;
  proposal: ProposalEvent;
  ask?: PermissionAsk;
  /** The turn that ended on this plan without a request, so that the verdict goes to the agent as a prompt. */
  afterTurn?: string;
}

function Verdict({ sessionId, proposal: { planId }, ask, afterTurn }: Props) {
  const { client } = useHub();
  // Not left to the field, which goes when the card scrolls away.
  const [draft, setDraft] = useRemembered<{ planId: string; text: string } | undefined>(
    draftKey('revision', sessionId),
    undefined,
  );
  const changes = draft?.planId === planId ? draft.text : '';
  const setChanges = (text: string) => setDraft(text ? { planId, text } : undefined);
  const answer = useAnswer(sessionId, ask?.id, changes !== '');
  const [asked, setAsked] = useState(false);
  if (!answer) return <AwaitingApprover />;
  const say = (text: string, approvesPlan?: boolean) =>
    client
      .request('_acphub/send', { sessionId, prompt: [textBlock(text)], afterTurn, approvesPlan })
      .catch(toastIfLost);

  function close() {
    setChanges('');
    setAsked(false);
  }

  async function revise() {
    const message = changes.trim();
    if (!message) throw new Error('Say what should change.');
    const rejection = ask && plainAnswer(ask, 'reject');
    await (rejection?.action === 'select' ? answer?.({ ...rejection, message }) : say(message));
    close();
  }

  if (asked || changes) {
    return (
      <Form submit="Send changes" onSubmit={revise} onCancel={close}>
        <Labelled label="What should change?">
          {(id) => (
            <textarea
              id={id}
              rows={3}
              value={changes}
              required
              autoFocus={asked}
              onFocus={() => setAsked(true)}
              onChange={({ target }) => setChanges(target.value)}
            />
          )}
        </Labelled>
      </Form>
    );
  }
  return (
    <Choices options={ask?.options ?? GO_AHEAD} answer={ask ? answer : () => say(PLAN_APPROVAL.text, true)}>
      <button type="button" className="button" onClick={() => setAsked(true)}>
        Revise…
      </button>
    </Choices>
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
          <Verdict sessionId={sessionId} proposal={proposal} ask={ask} afterTurn={ask ? undefined : afterTurn} />
        </footer>
      )}
    </section>
  );
}
