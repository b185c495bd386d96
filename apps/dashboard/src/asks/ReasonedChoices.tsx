import { type ComponentProps, useState } from 'react';
import { Form, Labelled } from '../ui/Form.tsx';
import { Choices } from './Choices.tsx';
import { useReason } from './reasons.ts';
import { toastIfLost } from './use-answer.ts';

interface Props extends ComponentProps<typeof Choices> {
  sessionId: string;
  subject: string;
  wording: { open: string; question: string; submit: string };
  reject(reason: string): Promise<unknown>;
}

/** Some options, and the way to turn them down with words. */
export function ReasonedChoices({ sessionId, subject, wording, reject, ...choices }: Props) {
  const [reason, setReason] = useReason(sessionId, subject);
  const [asked, setAsked] = useState(false);
  const [sending, setSending] = useState('');

  function close() {
    setReason('');
    setAsked(false);
  }

  async function send() {
    if (!reason.trim()) throw new Error('Write something first, or cancel.');
    // The request closes before the reply comes, and the reason must not count as unsent then.
    setSending(reason);
    setAsked(true);
    setReason('');
    try {
      await reject(reason.trim());
      setAsked(false);
    } catch (error) {
      setReason(reason);
      toastIfLost(error);
    } finally {
      setSending('');
    }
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
    <Form submit={wording.submit} onSubmit={send} onCancel={close}>
      <Labelled label={wording.question}>
        {(id) => (
          <textarea
            id={id}
            rows={3}
            value={sending || reason}
            readOnly={sending !== ''}
            autoFocus={asked}
            onFocus={() => setAsked(true)}
            onChange={({ target }) => setReason(target.value)}
          />
        )}
      </Labelled>
    </Form>
  );
}
