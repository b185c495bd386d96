import { type Answer, type PermissionAsk, plainAnswer } from '@acphub/client';
import { useState } from 'react';
import { Form, Labelled, textField } from '../ui/Form.tsx';
import { Choices } from './Choices.tsx';

/** A request's options, and the way to reject it with words. */
export function Decision({ ask, answer }: { ask: PermissionAsk; answer(answer: Answer): Promise<unknown> }) {
  const [explaining, setExplaining] = useState(false);
  const rejection = plainAnswer(ask, 'reject');
  if (rejection?.action !== 'select') return <Choices options={ask.options} answer={answer} />;
  if (explaining) {
    const reject = (fields: FormData) => answer({ ...rejection, message: textField(fields, 'message') || undefined });
    return (
      <Form submit="Reject and tell it" onSubmit={reject} onCancel={() => setExplaining(false)}>
        <Labelled label="What should it do instead?">
          {(id) => <textarea id={id} name="message" rows={2} autoFocus />}
        </Labelled>
      </Form>
    );
  }
  return (
    <Choices options={ask.options} answer={answer}>
      <button type="button" className="button" onClick={() => setExplaining(true)}>
        Say why not…
      </button>
    </Choices>
  );
}
