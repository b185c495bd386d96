import { type Ask, type acp, askTitle, openCall, type SessionState } from '@acphub/client';
import { MessageCircleQuestion, ShieldQuestion } from 'lucide-react';
import { CallDetail, commandOf } from '../content/CallDetail.tsx';
import { AwaitingApprover, Choices } from './Choices.tsx';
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
  const answer = useAnswer(sessionId, ask.id);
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
    <section className="ask" aria-label={call ? 'Permission request' : 'Question'} tabIndex={-1} data-ask>
      <header>
        {call ? <ShieldQuestion /> : <MessageCircleQuestion />}
        <strong>{titleIsCommand ? 'Run this command?' : call?.title || askTitle(ask)}</strong>
        {subagent && <span className="tag">{subagent.title}</span>}
      </header>
      {call && <CallDetail call={call} deciding />}
      {!answer ? (
        <AwaitingApprover />
      ) : ask.kind === 'permission' ? (
        <Choices options={ask.options} answer={answer} />
      ) : (
        <QuestionForm ask={ask} answer={answer} />
      )}
    </section>
  );
}
