import { counted, hasBackgroundWork, textBlock } from '@acphub/client';
import { ArrowUp, ImagePlus, Square } from 'lucide-react';
import { type ClipboardEvent, type KeyboardEvent, memo, useRef } from 'react';
import { useRepliesToClosedAsks } from '../asks/unsent.ts';
import { useDraft } from '../drafts/drafts.ts';
import { useSendOnce } from '../drafts/use-send-once.ts';
import { useAction } from '../hub/use-action.ts';
import { IconButton } from '../ui/IconButton.tsx';
import { toast } from '../ui/Toasts.tsx';
import { useDroppedFiles } from '../ui/use-dropped-files.ts';
import { useKeys } from '../ui/use-keys.ts';
import { useAttachments } from './Attachments.tsx';
import { useCompletions } from './Completions.tsx';
import { useSession, useSessionState } from './context.ts';
import { IMAGE_TYPES } from './images.ts';
import { Options } from './Options.tsx';

/** A touch keyboard has no Shift+Enter, so there Enter makes a new line. */
const enterSends = () => !matchMedia('(pointer: coarse)').matches;

export const Composer = memo(({ showOptions }: { showOptions: boolean }) => {
  const session = useSession();
  const state = useSessionState();
  const [text, setText] = useDraft('draft', session.id, '');
  const attachments = useAttachments(session.id);
  const input = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const [sending, stopping] = [useAction(), useAction()];
  // The draft goes only once the hub has stored it. Whatever was added meanwhile stays.
  const once = useSendOnce<{ text: string; images: string[] }>('composer', (sent) => {
    setText((now) => (now.startsWith(sent.text) ? now.slice(sent.text.length) : now));
    attachments.remove(sent.images);
  });
  function edit(next: string) {
    once.amend((sent) => (next.startsWith(sent.text) ? sent : { ...sent, text: '' }));
    setText(next);
  }
  const completions = useCompletions(text, edit, input);
  // Every open tab does this to the shared draft, so words that are already there are not added again.
  useRepliesToClosedAsks((words) =>
    setText((now) => (`\n\n${now}`.endsWith(`\n\n${words}`) ? now : now ? `${now}\n\n${words}` : words)),
  );
  useDroppedFiles(document, async (files) => {
    const added = await attachments.attach(files);
    // The box is out of sight while changes are being read.
    if (added > 0 && input.current?.closest('[hidden]'))
      toast('info', `Your prompt has ${counted(added, 'more image')}.`);
  });
  useKeys({ i: () => input.current?.focus() });

  const inTurn = state.turn !== undefined;
  const written = text.trim() !== '' || attachments.ids.length > 0;
  const ready = written && !sending.blocked && !attachments.busy && !once.checking;

  function send(steer: boolean) {
    if (!ready) return;
    const prompt = attachments.images().then((images) => [...(text.trim() ? [textBlock(text.trim())] : []), ...images]);
    void sending.run(() => once.send({ text, images: attachments.ids }, prompt, steer));
    input.current?.focus();
  }

  function onKeyDown(event: KeyboardEvent<HTMLTextAreaElement>) {
    if (completions.takes(event)) return event.preventDefault();
    if (event.key === 'Escape') return event.currentTarget.blur();
    const steer = event.ctrlKey || event.metaKey;
    if (event.key !== 'Enter' || event.shiftKey || !(steer || enterSends())) return;
    event.preventDefault();
    send(steer);
  }

  function onPaste(event: ClipboardEvent) {
    const files = [...event.clipboardData.files];
    if (files.length === 0) return;
    void attachments.attach(files);
    // The browser pastes any text that comes with them, but a file manager's is only their names.
    const lines = event.clipboardData
      .getData('text/plain')
      .trim()
      .split(/[\r\n]+/);
    if (lines.every((line) => files.some(({ name }) => name === line))) event.preventDefault();
  }

  return (
    <div className="composer">
      {completions.list}
      {attachments.list}
      <textarea
        ref={input}
        aria-label="Prompt"
        placeholder={inTurn ? 'Queue a prompt, or steer this turn' : 'Tell the agent what to do'}
        rows={1}
        value={text}
        autoFocus={!state.prompted}
        onChange={({ target }) => edit(target.value)}
        onKeyDown={onKeyDown}
        onPaste={onPaste}
        {...completions.inputProps}
      />
      <div className="composer-bar">
        <IconButton icon={ImagePlus} label="Attach an image" onClick={() => picker.current?.click()} />
        <input
          ref={picker}
          type="file"
          accept={IMAGE_TYPES.join()}
          multiple
          hidden
          onChange={({ target }) => {
            void attachments.attach([...(target.files ?? [])]);
            target.value = '';
          }}
        />
        {showOptions && <Options />}
        <div className="actions">
          {(inTurn || hasBackgroundWork(state)) && (
            <button
              type="button"
              className="button"
              disabled={stopping.blocked}
              onClick={() => stopping.run(() => session.stop())}
            >
              <Square className="filled" />
              <span className="label">Stop</span>
            </button>
          )}
          {inTurn && ready && (
            <button type="button" className="button" title="Add this to the running turn" onClick={() => send(true)}>
              Steer
            </button>
          )}
          <button type="button" className="button primary" disabled={!ready} onClick={() => send(false)}>
            <ArrowUp />
            <span className="label">{inTurn ? 'Queue' : 'Send'}</span>
          </button>
        </div>
      </div>
    </div>
  );
});
