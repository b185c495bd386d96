import { hasBackgroundWork, textBlock } from '@acphub/client';
import { ArrowUp, ImagePlus, Square, X } from 'lucide-react';
import { type KeyboardEvent, memo, useRef } from 'react';
import { useUnsentReasons } from '../asks/reasons.ts';
import { imageUrl } from '../content/Blocks.tsx';
import { useAction } from '../hub/use-action.ts';
import { draftKey, useRemembered } from '../storage.ts';
import { IconButton } from '../ui/IconButton.tsx';
import { useKeys } from '../ui/use-keys.ts';
import { useCompletions } from './Completions.tsx';
import { useSession, useSessionState } from './context.ts';
import { IMAGE_TYPES, type Image, readImage } from './images.ts';
import { Options } from './Options.tsx';

/** A touch keyboard has no Shift+Enter, so there Enter makes a new line. */
const enterSends = () => !matchMedia('(pointer: coarse)').matches;

export const Composer = memo(({ showOptions }: { showOptions: boolean }) => {
  const session = useSession();
  const state = useSessionState();
  const [text, setText] = useRemembered(draftKey('draft', session.id), '');
  const [images, setImages] = useRemembered<Image[]>(draftKey('images', session.id), []);
  const input = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const completions = useCompletions(text, setText, input);
  const [sending, attaching, stopping] = [useAction(), useAction(), useAction()];
  useUnsentReasons(session.id, state, (reason) => setText((now) => (now ? `${now}\n\n${reason}` : reason)));
  useKeys({ i: () => input.current?.focus() });

  const inTurn = state.turn !== undefined;
  const ready = !sending.blocked && !attaching.busy && (text.trim() !== '' || images.length > 0);

  function send(steer: boolean) {
    if (!ready) return;
    void sending.run(async () => {
      // The draft goes only once the hub has stored it. Whatever was added meanwhile stays.
      await session.send([...(text.trim() ? [textBlock(text.trim())] : []), ...images], { steer });
      setText((now) => (now.startsWith(text) ? now.slice(text.length) : now));
      setImages((now) => now.filter((image) => !images.includes(image)));
    });
    input.current?.focus();
  }

  const attach = (files: Iterable<File>) =>
    attaching.run(async () => {
      const added = await Promise.all([...files].map(readImage));
      setImages((now) => [...now, ...added]);
    });

  function onKeyDown(event: KeyboardEvent<HTMLTextAreaElement>) {
    if (event.nativeEvent.isComposing) return;
    if (completions.takes(event)) return event.preventDefault();
    if (event.key === 'Escape') return event.currentTarget.blur();
    const steer = event.ctrlKey || event.metaKey;
    if (event.key !== 'Enter' || event.shiftKey || !(steer || enterSends())) return;
    event.preventDefault();
    send(steer);
  }

  function takeFiles(event: { preventDefault(): void }, { files }: DataTransfer) {
    if (files.length === 0) return;
    event.preventDefault();
    void attach(files);
  }

  return (
    <div className="composer">
      {completions.list}
      {images.length > 0 && (
        <ul className="thumbnails">
          {images.map((image, index) => (
            <li key={index}>
              <img src={imageUrl(image)} alt={`Attachment ${index + 1}`} />
              <IconButton
                icon={X}
                label={`Remove attachment ${index + 1}`}
                onClick={() => setImages(images.toSpliced(index, 1))}
              />
            </li>
          ))}
        </ul>
      )}
      <textarea
        ref={input}
        aria-label="Prompt"
        placeholder={inTurn ? 'Queue a prompt, or steer this turn' : 'Tell the agent what to do'}
        rows={1}
        value={text}
        autoFocus={!state.prompted}
        onChange={({ target }) => setText(target.value)}
        onKeyDown={onKeyDown}
        onPaste={(event) => takeFiles(event, event.clipboardData)}
        onDrop={(event) => takeFiles(event, event.dataTransfer)}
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
            void attach(target.files ?? []);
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
