import { atLeast, heldPrompts, type QueuedPrompt, textBlock, textOf } from '@acphub/client';
import { ArrowDown, ArrowUp, Pencil, X } from 'lucide-react';
import { memo, useEffect, useRef } from 'react';
import { useDraft } from '../drafts/drafts.ts';
import { useSendOnce } from '../drafts/use-send-once.ts';
import { useHub } from '../hub/context.ts';
import { useAction } from '../hub/use-action.ts';
import { Form, Problem } from '../ui/Form.tsx';
import { IconButton } from '../ui/IconButton.tsx';
import { useSession, useSessionState } from './context.ts';
import { mayRelease } from './may-release.ts';

interface EditorProps {
  text: string;
  /** The prompt has started or been withdrawn while it was being edited. */
  gone: boolean;
  onChange(text: string): void;
  onSave(): Promise<unknown>;
  onCancel(): void;
}

const Editor = ({ text, gone, onChange, onSave, onCancel }: EditorProps) => (
  <li>
    <Form submit={gone ? 'Send as a new prompt' : 'Save'} onSubmit={onSave} onCancel={onCancel}>
      <Problem>
        {gone && 'This prompt has left the queue without your changes: it has started, or was withdrawn.'}
      </Problem>
      <textarea
        aria-label="Queued prompt"
        value={text}
        onChange={({ target }) => onChange(target.value)}
        rows={2}
        required
        autoFocus
      />
    </Form>
  </li>
);

interface QueuedProps {
  prompt: QueuedPrompt;
  index: number;
  last: boolean;
  onEdit(): void;
}

function Queued({ prompt: { id, content, author, held }, index, last, onEdit }: QueuedProps) {
  const { person, online } = useHub();
  const session = useSession();
  const { run } = useAction();
  const mayChange = atLeast(person, author.id === person.id ? 'contributor' : 'approver');
  const text = textOf(content);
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
          <IconButton icon={Pencil} label="Edit" onClick={onEdit} />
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

interface Edit {
  id: string;
  text: string;
  /** It was sent, and the hub's reply has not come. */
  submitted?: boolean;
}

export const Queue = memo(() => {
  const session = useSession();
  const { queue } = useSessionState();
  const [edits, setEdits] = useDraft<Edit[]>('edits', session.id, []);
  // The prompts as they were when editing began. Their images are too large to store with the edits.
  const originals = useRef(new Map<string, QueuedPrompt>());
  function close(id: string) {
    originals.current.delete(id);
    setEdits((now) => now.filter((edit) => edit.id !== id));
  }
  const once = useSendOnce<Edit>('queue', ({ id }) => close(id));

  // A save whose reply was lost shows in the prompt, which may have started since.
  useEffect(() => {
    for (const { id, text } of edits.filter(({ submitted }) => submitted)) {
      const started = session.view.get().entries.flatMap((each) => (each.type === 'turn_started' && each.prompt) || []);
      if ([...queue, ...started].some((each) => each.id === id && textOf(each.content) === text.trim())) close(id);
    }
  });

  const change = (edit: Edit) => setEdits((now) => now.map((each) => (each.id === edit.id ? edit : each)));

  function begin(prompt: QueuedPrompt) {
    originals.current.set(prompt.id, prompt);
    setEdits((now) => [...now, { id: prompt.id, text: textOf(prompt.content) }]);
  }

  async function save(edit: Edit, queued: QueuedPrompt | undefined) {
    const { content = [] } = queued ?? originals.current.get(edit.id) ?? {};
    const edited = [textBlock(edit.text.trim()), ...content.filter(({ type }) => type !== 'text')];
    if (!queued) return once.send(edit, edited);
    change({ ...edit, submitted: true });
    await session.editPrompt(edit.id, edited);
    close(edit.id);
  }

  // A prompt may start while it is being edited. Its editor stays, or what was written in it would be lost.
  const ids = [...new Set([...queue, ...edits].map(({ id }) => id))];
  if (ids.length === 0) return null;
  return (
    <section className="queue" aria-label="Queue">
      <h2 className="eyebrow">Up next</h2>
      <Resume />
      <ol>
        {ids.map((id, index) => {
          const [prompt, edit] = [queue[index], edits.find((each) => each.id === id)];
          const last = index === queue.length - 1;
          return edit ? (
            <Editor
              key={id}
              text={edit.text}
              gone={!prompt}
              onChange={(text) => change({ id, text })}
              onSave={() => save(edit, prompt)}
              onCancel={() => close(id)}
            />
          ) : (
            prompt && <Queued key={id} prompt={prompt} index={index} last={last} onEdit={() => begin(prompt)} />
          );
        })}
      </ol>
    </section>
  );
});
