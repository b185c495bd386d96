import { atLeast, type HubClient, messageOf, type Session, statusOf } from '@acphub/client';
import { Box, Text, useApp, useInput, useStdout } from 'ink';
import { useEffect, useReducer, useRef, useState } from 'react';
import { oneLine } from '../terminal/output.ts';
import { applyLine, choiceLines, type Progress, wantsSecret } from './answering.ts';
import { dockLines, rule } from './dock.ts';
import { EMPTY, edit, masked, withCursor } from './input.ts';
import { askLines, clipped, transcriptTail, wrapped } from './lines.ts';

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

export function Screen({ client, session }: { client: HubClient; session: Session }) {
  const { exit } = useApp();
  const { stdout } = useStdout();
  const redraw = useRedraw(client, session, stdout);
  // Keys can come faster than renders.
  const draft = useRef(EMPTY);
  const [scrolled, setScrolled] = useState(0);
  const [progress, setProgress] = useState<Progress>();
  const [message, setMessage] = useState('');

  const { state, entries, hasEarlier, ended } = session.view.get();
  const { state: link, person = { role: 'viewer' } } = client.status.get();
  const ask = atLeast(person, 'approver') ? state.asks[0] : undefined;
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
    const typed = draft.current;
    const line = (typed.before + typed.after).trim();
    draft.current = EMPTY;
    setScrolled(0);
    const { answer, progress: next } = ask && !steer ? applyLine(ask, line, progress) : {};
    if (ask && answer) attempt(session.answer(ask.id, answer));
    else if (next) setProgress(next);
    else if (ask && !steer) {
      draft.current = typed;
      setMessage('That is none of the choices. Type a number, or Ctrl-S to tell the agent this.');
    } else if (line) {
      attempt(
        session.send(line, { steer }).catch((error) => {
          draft.current = typed;
          throw error;
        }),
      );
    }
  }

  // One row is left free: ink clears the whole screen for each frame that fills it.
  const [width, height] = [stdout.columns, stdout.rows - 1];

  useInput((input, key) => {
    setMessage('');
    const page = Math.floor((stdout.rows - 1) / 2);
    if (key.ctrl && (input === 'c' || input === 'd')) exit();
    else if (key.return && key.meta) draft.current = edit(draft.current, '\n', { ...key, meta: false });
    else if (key.return || (key.ctrl && input === 's')) submit(!key.return);
    else if (key.escape) attempt(session.cancel());
    else if (key.ctrl && input === 'x') attempt(session.withdrawPrompt(state.queue.at(-1)?.id ?? 'none'));
    else if (key.pageUp || key.upArrow) setScrolled(shownScroll + (key.pageUp ? page : 1));
    else if (key.pageDown || key.downArrow) setScrolled(Math.max(0, shownScroll - (key.pageDown ? page : 1)));
    else draft.current = edit(draft.current, input, key);
    redraw();
  });

  const status = link === 'open' ? statusOf(state).replace('_', ' ') : 'link lost, reconnecting';
  const settings = state.options.map(({ currentValue }) => currentValue).join(' ');
  const keys = ask
    ? 'A number and Enter answers · Esc stops · ↑↓ scroll · Ctrl-D leaves'
    : state.turn
      ? 'Enter queues · Ctrl-S steers · Ctrl-X unqueues · Esc stops · Ctrl-D leaves'
      : 'Enter sends · Alt-Enter adds a line · PgUp scrolls · Ctrl-D leaves';
  const bottom = [
    ...(ask ? choiceLines(ask, progress).flatMap((line) => wrapped(line, width, 'yellow')) : []),
    ...dockLines(state, width, height),
    rule(oneLine([state.title ?? 'New session', status, settings].filter(Boolean).join(' · ')), width),
    ...wrapped(
      `> ${withCursor(ask && wantsSecret(ask, progress) ? masked(draft.current) : draft.current)}`,
      width,
    ).slice(-INPUT_ROWS),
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
