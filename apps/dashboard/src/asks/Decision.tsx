import { type Answer, type PermissionAsk, plainAnswer } from '@acphub/client';
import { Choices } from './Choices.tsx';
import { ReasonedChoices } from './ReasonedChoices.tsx';

const WORDING = { open: 'Say why not…', question: 'What should it do instead?', submit: 'Reject and tell it' };

interface Props {
  sessionId: string;
  ask: PermissionAsk;
  answer(answer: Answer): Promise<unknown>;
}

export function Decision({ sessionId, ask, answer }: Props) {
  const rejection = plainAnswer(ask, 'reject');
  if (rejection?.action !== 'select') return <Choices options={ask.options} answer={answer} />;
  return (
    <ReasonedChoices
      sessionId={sessionId}
      subject={ask.id}
      wording={WORDING}
      options={ask.options}
      answer={answer}
      reject={(message) => answer({ ...rejection, message })}
    />
  );
}
