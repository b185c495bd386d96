import { type ComponentProps, useState } from 'react';
import { Form, Labelled } from '../ui/Form.tsx';
import { Choices } from './Choices.tsx';
import { useUnsent } from './unsent.ts';

interface Props extends ComponentProps<typeof Choices> {
  sessionId: string;
  subject: string;
  wording: { open: string; question: string; submit: string };
  reject(reason: string): Promise<unknown>;
}

/** Some options, and the way to turn them down with words. */
export function ReasonedChoices({ sessionId, subject, wording, reject, ...choices }: Props) {
  const { unsent, write, submit } = useUnsent(sessionId, subject);
  const reason = unsent?.text ?? '';
  const [asked, setAsked] = useState(false);
  const [sending, setSending] = useState(false);

  function close() {
    write(undefined);
    setAsked(false);
  }

  async function send() {
    if (!reason.trim()) throw new Error('Write something first, or cancel.');
    setSending(true);
    await submit(() => reject(reason.trim())).finally(() => setSending(false));
    setAsked(false);
  }

  if (!asked && !reason) {
    return (
      <Choices {...choices}>
        <button type="button" className="button" onClick={() => setAsked(true)}>
          {wording.open}
        </button>
      </Choices>
    );
  }
  return (
    <Form submit={wording.submit} contested onSubmit={send} onCancel={close}>
      <Labelled label={wording.question}>
        {(id) => (
          <textarea
            id={id}
            rows={3}
            value={reason}
            readOnly={sending}
            autoFocus={asked}
            onFocus={() => setAsked(true)}
            onChange={({ target }) => write(target.value ? { text: target.value } : undefined)}
          />
        )}
      </Labelled>
    </Form>
  );
}
