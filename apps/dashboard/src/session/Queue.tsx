import { atLeast, heldPrompts, type Prompt, type QueuedPrompt, textBlock, textOf } from '@acphub/client';
import { ArrowDown, ArrowUp, Pencil, X } from 'lucide-react';
import { memo, useState } from 'react';
import { useHub } from '../hub/context.ts';
import { useAction } from '../hub/use-action.ts';
import { Form, Problem, textField } from '../ui/Form.tsx';
import { IconButton } from '../ui/IconButton.tsx';
import { useSession, useSessionState } from './context.ts';
import { mayRelease } from './may-release.ts';

interface QueuedProps {
  prompt: QueuedPrompt;
  /** It has started or been withdrawn while it was being edited. */
  gone: boolean;
  index: number;
  last: boolean;
  editing: boolean;
  setEditing(editing: boolean): void;
}

function Queued({ prompt: { id, content, author, held }, gone, index, last, editing, setEditing }: QueuedProps) {
  const { person, online } = useHub();
  const session = useSession();
  const { run } = useAction();
  const mayChange = atLeast(person, author.id === person.id ? 'contributor' : 'approver');
  const text = textOf(content);

  async function save(fields: FormData) {
    const edited = [textBlock(textField(fields, 'text')), ...content.filter(({ type }) => type !== 'text')];
    await (gone ? session.send(edited) : session.editPrompt(id, edited));
    setEditing(false);
  }

  if (editing) {
    return (
      <li>
        <Form submit={gone ? 'Send as a new prompt' : 'Save'} onSubmit={save} onCancel={() => setEditing(false)}>
          <Problem>
            {gone && 'This prompt has left the queue without your changes: it has started, or was withdrawn.'}
          </Problem>
          <textarea name="text" aria-label="Queued prompt" defaultValue={text} rows={2} required autoFocus />
        </Form>
      </li>
    );
  }
  return (
    <li>
      <span className="figure">{index + 1}</span>
      <span className="clip" title={text}>
        {text || 'An attachment'}
      </span>
      {held && <span className="tag">Held</span>}
      <small className="wide-only">{author.name}</small>
      {mayChange && (
        <fieldset disabled={!online}>
          <IconButton
            icon={ArrowUp}
            label="Move up"
            disabled={index === 0}
            onClick={() => run(() => session.movePrompt(id, index - 1))}
          />
          <IconButton
            icon={ArrowDown}
            label="Move down"
            disabled={last}
            onClick={() => run(() => session.movePrompt(id, index + 1))}
          />
          <IconButton icon={Pencil} label="Edit" onClick={() => setEditing(true)} />
          <IconButton icon={X} label="Withdraw" onClick={() => run(() => session.withdrawPrompt(id))} />
        </fieldset>
      )}
    </li>
  );
}

function Resume() {
  const { person } = useHub();
  const session = useSession();
  const state = useSessionState();
  const { run, blocked } = useAction();
  if (heldPrompts(state).length === 0) return null;
  return (
    <div className="actions">
      <small>Held since a turn that did not finish.</small>
      {mayRelease(person, state) && (
        <button type="button" className="button" disabled={blocked} onClick={() => run(() => session.resume())}>
          Resume
        </button>
      )}
    </div>
  );
}

export const Queue = memo(() => {
  const { queue } = useSessionState();
  const [edited, setEdited] = useState<Prompt[]>([]);
  // A prompt may start while it is being edited. Its editor stays, or what was written in it would be lost.
  const shown = [...queue, ...edited.filter((prompt) => !queue.some(({ id }) => id === prompt.id))];
  if (shown.length === 0) return null;
  return (
    <section className="queue" aria-label="Queue">
      <h2 className="eyebrow">Up next</h2>
      <Resume />
      <ol>
        {shown.map((prompt, index) => (
          <Queued
            key={prompt.id}
            prompt={prompt}
            gone={index >= queue.length}
            index={index}
            last={index === queue.length - 1}
            editing={edited.some(({ id }) => id === prompt.id)}
            setEditing={(editing) =>
              setEdited((all) => (editing ? [...all, prompt] : all.filter(({ id }) => id !== prompt.id)))
            }
          />
        ))}
      </ol>
    </section>
  );
});
