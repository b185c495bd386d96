import { atLeast, messageOf, type PermissionAsk, type ProposalEvent, plainAnswer, textBlock } from '@acphub/client';
import { ScrollText } from 'lucide-react';
import { useState } from 'react';
import { Markdown } from '../content/Markdown.tsx';
import { useHub } from '../hub/context.ts';
import { draftKey, useRemembered } from '../storage.ts';
import { CopyButton } from '../ui/CopyButton.tsx';
import { Form, Labelled } from '../ui/Form.tsx';
import { toast } from '../ui/Toasts.tsx';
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
  // Not left to the field, which goes when the card scrolls away.
  const [changes, setChanges] = useRemembered(draftKey('revision', sessionId), '');
  const [asked, setAsked] = useState(false);
  if (!answer) return <AwaitingApprover />;
  const say = (text: string) => client.request('_acphub/send', { sessionId, prompt: [textBlock(text)] });

  function close() {
    setChanges('');
    setAsked(false);
  }

  async function revise() {
    const rejection = ask && plainAnswer(ask, 'reject');
    if (rejection) await answer?.(rejection);
    // The answer has taken this form off the page, so it cannot show a failure from here on.
    await say(changes.trim()).then(close, (failure) =>
      toast('error', `The changes were not sent. ${messageOf(failure)}`),
    );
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
    <Choices
      options={ask?.options ?? GO_AHEAD}
      answer={ask ? answer : () => say('The plan is approved. Carry it out.')}
    >
      <button type="button" className="button" onClick={() => setAsked(true)}>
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
