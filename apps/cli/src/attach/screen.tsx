import {
  atLeast,
  type HubClient,
  heldPrompts,
  mayRetry,
  messageOf,
  type Session,
  statusOf,
  textOf,
} from '@acphub/client';
import { Box, Text, useApp, useStdout } from 'ink';
import { useEffect, useReducer, useRef, useState } from 'react';
import { applyLine, choiceLines, misfit, type Progress, wantsSecret } from '../terminal/answering.ts';
import { oneLine } from '../terminal/output.ts';
import { dockLines, rule } from './dock.ts';
import { EMPTY, edit, lineOf, masked, withCursor } from './input.ts';
import { askLines, clipped, transcriptTail, wrapped } from './lines.ts';
import { useKeys } from './use-keys.ts';

const FRAME_MS = 33;
const INPUT_ROWS = 5;

/** Draws again, at most once a frame, when the session, the link or the terminal's size changes. */
function useRedraw(client: HubClient, session: Session, stdout: NodeJS.WriteStream) {
  const [, redraw] = useReducer((frame: number) => frame + 1, 0);
  useEffect(() => {
    let timer: NodeJS.Timeout | undefined;
    const soon = () => {
      timer ??= setTimeout(() => {
        timer = undefined;
        redraw();
      }, FRAME_MS);
    };
    const stops = [session.view.subscribe(soon), client.status.subscribe(soon)];
    stdout.on('resize', redraw);
    return () => {
      clearTimeout(timer);
      stdout.off('resize', redraw);
      for (const stop of stops) stop();
    };
  }, [client, session, stdout]);
  return redraw;
}

interface ScreenProps {
  client: HubClient;
  session: Session;
  send(text: string, steer: boolean): Promise<unknown>;
}

export function Screen({ client, session, send }: ScreenProps) {
  const { exit } = useApp();
  const { stdout } = useStdout();
  const redraw = useRedraw(client, session, stdout);
  // Keys can come faster than renders.
  const draft = useRef(EMPTY);
  const progress = useRef<Progress>(undefined);
  const [scrolled, setScrolled] = useState(0);
  const [message, setMessage] = useState('');

  const { state, entries, hasEarlier, ended } = session.view.get();
  const { state: link, person = { role: 'viewer' } } = client.status.get();
  const ask = atLeast(person, 'approver') ? state.asks[0] : undefined;
  const secret = ask !== undefined && wantsSecret(ask, progress.current);

  // A half-typed answer must not approve the next request, nor a secret become a prompt.
  const shown = useRef({ askId: ask?.id, secret });
  if (shown.current.askId && shown.current.askId !== ask?.id) {
    if (shown.current.secret || /^\s*\d+\s*$/.test(lineOf(draft.current))) draft.current = EMPTY;
  }
  shown.current = { askId: ask?.id, secret };

  const attempt = (action: Promise<unknown>) => action.catch((error) => setMessage(messageOf(error)));

  useEffect(() => {
    if (ended) exit(ended);
  }, [ended, exit]);
  useEffect(
    () =>
      session.onEvent((event) => {
        if (event.type === 'update' && event.update.sessionUpdate === 'notice') setMessage(event.update.title);
        else if (event.type === 'turn_ended') setMessage('');
      }),
    [session],
  );

  function submit(steer: boolean) {
    if (link !== 'open') return setMessage('The hub is away. Press Enter again once it is back.');
    const typed = draft.current;
    const line = lineOf(typed).trim();
    draft.current = EMPTY;
    setScrolled(0);
    const { answer, progress: next } = ask && !steer ? applyLine(ask, line, progress.current) : {};
    if (ask && answer) attempt(session.answer(ask.id, answer));
    else if (next) progress.current = next;
    else if (ask && !steer) {
      draft.current = typed;
      setMessage(`${misfit(ask, progress.current)}${secret ? '' : ' Ctrl-S tells the agent this.'}`);
    } else if (line) {
      attempt(
        send(lineOf(typed).trimEnd(), steer).catch((error) => {
          draft.current = typed;
          throw error;
        }),
      );
    }
  }

  async function withdrawLast() {
    const prompt = state.queue.at(-1);
    if (!prompt) return;
    await session.withdrawPrompt(prompt.id);
    if (!lineOf(draft.current)) draft.current = edit(EMPTY, { text: textOf(prompt.content) });
    redraw();
  }

  // One row is left free: ink clears the whole screen for each frame that fills it.
  const [width, height] = [stdout.columns, Math.max(1, stdout.rows - 1)];

  const scrollBy = (rows: number) => setScrolled((now) => Math.max(0, (now === scrolled ? shownScroll : now) + rows));
  const actions: Record<string, () => unknown> = {
    'ctrl-c': exit,
    'ctrl-d': exit,
    return: () => submit(false),
    'ctrl-s': () => secret || submit(true),
    escape: () => attempt(session.stop()),
    'ctrl-g': () => attempt(session.resume()),
    'ctrl-r': () => attempt(session.retry()),
    'ctrl-x': () => attempt(withdrawLast()),
    up: () => scrollBy(1),
    down: () => scrollBy(-1),
    pageup: () => scrollBy(Math.floor(height / 2)),
    pagedown: () => scrollBy(-Math.floor(height / 2)),
  };
  useKeys((input) => {
    setMessage('');
    const action = input.key && actions[input.key];
    if (action) action();
    else draft.current = edit(draft.current, input);
    redraw();
  });

  const status =
    link === 'open' ? (state.turn?.waiting ?? statusOf(state).replace('_', ' ')) : 'link lost, reconnecting';
  const settings = state.options.map(({ currentValue }) => currentValue).join(' ');
  const goingOn = [
    mayRetry(state) && 'Ctrl-R retries',
    heldPrompts(state).length > 0 && 'Ctrl-G resumes the queue',
  ].filter(Boolean);
  const keys = ask
    ? 'A number and Enter answers · Esc stops · ↑↓ scroll · Ctrl-D leaves'
    : state.turn
      ? 'Enter queues · Ctrl-S steers · Ctrl-X unqueues · Esc stops · Ctrl-D leaves'
      : [
          'Enter sends',
          ...(goingOn.length > 0 ? goingOn : ['Alt-Enter adds a line', 'PgUp scrolls']),
          'Ctrl-D leaves',
        ].join(' · ');
  const bottom = [
    ...(ask ? choiceLines(ask, progress.current).flatMap((line) => wrapped(line, width, 'yellow')) : []),
    ...dockLines(state, width, height),
    rule(oneLine([state.title ?? 'New session', status, settings].filter(Boolean).join(' · ')), width),
    ...wrapped(`> ${withCursor(secret ? masked(draft.current) : draft.current)}`, width).slice(-INPUT_ROWS),
    clipped(oneLine(message) || keys, width, message ? 'yellow' : 'dim'),
  ].slice(-height);

  const room = height - bottom.length;
  const above = [...transcriptTail(entries, width, room + scrolled + 1), ...askLines(state, width)];
  const shownScroll = Math.max(0, Math.min(scrolled, above.length - room));
  const visible = room > 0 ? above.slice(0, above.length - shownScroll).slice(-room) : [];
  const wantsEarlier = hasEarlier && above.length <= room + scrolled;
  useEffect(() => {
    if (wantsEarlier && entries) session.loadEarlier().catch(() => {});
  }, [wantsEarlier, entries, session]);

  return (
    <Box flexDirection="column" width={width} height={height} overflow="hidden">
      <Text>{[...Array(room - visible.length).fill(''), ...visible, ...bottom].join('\n')}</Text>
    </Box>
  );
}
