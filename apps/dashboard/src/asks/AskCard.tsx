import { type Ask, type acp, askTitle, openCall, type SessionState } from '@acphub/client';
import { MessageCircleQuestion, ShieldQuestion } from 'lucide-react';
import { useEffect, useRef, useState } from 'react';
import { useSearchParams } from 'wouter';
import { CallDetail, commandOf } from '../content/CallDetail.tsx';
import { AwaitingApprover } from './Choices.tsx';
import { Decision } from './Decision.tsx';
import { PlanCard } from './PlanCard.tsx';
import { QuestionForm } from './QuestionForm.tsx';
import { useAnswer } from './use-answer.ts';

interface Props {
  sessionId: string;
  ask: Ask;
  state: SessionState;
  /** The call as the transcript has it: an ask need not repeat what the agent has already said. */
  announced?: acp.ToolCallUpdate;
}

export function AskCard({ sessionId, ask, state, announced }: Props) {
  const sought = useSearchParams()[0].get('ask') === ask.id;
  const card = useRef<HTMLElement>(null);
  useEffect(() => void (sought && card.current?.focus()), [sought]);
  const [begun, setBegun] = useState(false);
  const answer = useAnswer(sessionId, ask.id, begun);
  if (ask.kind === 'permission' && state.proposal && ask.planId === state.proposal.planId) {
    return <PlanCard sessionId={sessionId} proposal={state.proposal} ask={ask} />;
  }

  const call =
    ask.kind === 'permission'
      ? { title: openCall(state, ask.toolCall.toolCallId, ask.sub)?.title, ...announced, ...ask.toolCall }
      : undefined;
  const titleIsCommand = call && commandOf(call)?.includes(call.title ?? '');
  const subagent = state.subagents.find(({ id }) => id === ask.sub);
  return (
    <section
      ref={card}
      className="ask"
      aria-label={call ? 'Permission request' : 'Question'}
      tabIndex={-1}
      data-ask
      onInput={() => setBegun(true)}
    >
      <header>
        {call ? <ShieldQuestion /> : <MessageCircleQuestion />}
        <strong>{titleIsCommand ? 'Run this command?' : call?.title || askTitle(ask)}</strong>
        {subagent && <span className="tag">{subagent.title}</span>}
      </header>
      {call && <CallDetail call={call} deciding />}
      {!answer ? (
        <AwaitingApprover />
      ) : ask.kind === 'permission' ? (
        <Decision sessionId={sessionId} ask={ask} answer={answer} />
      ) : (
        <QuestionForm sessionId={sessionId} ask={ask} answer={answer} />
      )}
    </section>
  );
}
