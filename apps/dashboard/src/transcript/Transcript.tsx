import { nextPrompt, type SessionView } from '@acphub/client';
import { ArrowDown } from 'lucide-react';
import { use, useEffect, useEffectEvent, useLayoutEffect, useMemo, useRef, useState } from 'react';
import { Virtualizer, type VirtualizerHandle } from 'virtua';
import { useAction } from '../hub/use-action.ts';
import { useSession } from '../session/context.ts';
import { FoldMemory } from '../ui/Fold.tsx';
import { Moving, Spinner } from '../ui/Spinner.tsx';
import { Elapsed } from '../ui/Time.tsx';
import { Hit, RowView } from './RowView.tsx';
import { rowsOf } from './rows.ts';
import { useSought, useSoughtPath } from './sought.ts';
import { useReveal } from './use-reveal.ts';
import { useStickToEnd } from './use-stick-to-end.ts';

/** The height of `.transcript-start`. */
const START_PX = 40;
const LOAD_WITHIN_PX = 300;
const EARLIER_BYTES = 256 * 1024;
/** A few large outputs can fill a page. Up to this many more are fetched unasked, to have this many rows. */
const FILL = { pages: 6, rows: 30 };

/** Whether this render puts rows before those of the last one. */
function usePrepended(pages: number): boolean {
  const shown = useRef(pages);
  useLayoutEffect(() => {
    shown.current = pages;
  });
  return shown.current !== pages;
}

/** Calls back when the hub takes a prompt from this page, and not again when that prompt's turn comes. */
function useOnSend(callback: () => void): void {
  const session = useSession();
  const sent = useEffectEvent(callback);
  useEffect(() => {
    let { queue } = session.view.get().state;
    return session.onEvent((event, state) => {
      const prompt = event.type !== 'prompt_returned' && 'prompt' in event ? event.prompt : undefined;
      if (prompt && session.isOwn(prompt.author) && !queue.some(({ id }) => id === prompt.id)) sent();
      queue = state.queue;
    });
  }, [session]);
}

export function Transcript({ view, pages }: { view: SessionView; pages: number }) {
  const { entries, hasEarlier, state } = view;
  const session = useSession();
  const moving = use(Moving);
  const sought = useSought(EARLIER_BYTES);
  const rows = useMemo(() => rowsOf(entries, state.subagents, sought), [entries, state.subagents, sought]);
  const [folds] = useState(() => new Map<string, boolean>());
  const scroller = useRef<HTMLElement>(null);
  const list = useRef<VirtualizerHandle>(null);
  const { stuck, held, away, hold, toEnd, onKeyDown } = useStickToEnd(scroller);
  const prepended = usePrepended(pages);
  const paging = useAction();
  // Several scroll events can come before a render shows that a page is on its way.
  const asked = useRef(false);
  async function loadEarlier() {
    if (asked.current) return;
    asked.current = true;
    await paging.run(() => session.loadEarlier(EARLIER_BYTES));
    asked.current = false;
  }
  const pagesFilled = useRef(0);
  useEffect(() => {
    if (hasEarlier && rows.length < FILL.rows && !paging.blocked && pagesFilled.current++ < FILL.pages)
      void loadEarlier();
  });

  const path = useSoughtPath(rows, sought);
  const found = path[0] ? rows.indexOf(path[0]) : -1;
  const pathKeys = JSON.stringify(path.map(({ key }) => key));
  const hit = useMemo(() => sought && { ...sought, keys: JSON.parse(pathKeys) }, [sought, pathKeys]);
  useReveal({ scroller, list, sought, index: found, rowKey: path.at(-1)?.key, held, hold });
  useOnSend(toEnd);

  // Find the row before the last turn's end. Notes are skipped: a turn that was cut short leaves one below its plan.
  const said = rows.filter(({ kind }) => kind !== 'remark' && kind !== 'answer' && kind !== 'checklist');
  const closing = said.at(-1)?.kind === 'end' && !nextPrompt(state) ? said.at(-2) : undefined;
  return (
    <div className="transcript-frame">
      <section ref={scroller} className="transcript" aria-label="Transcript" tabIndex={0} onKeyDown={onKeyDown}>
        <div className="column">
          <div className="transcript-start">
            {hasEarlier && (
              <button type="button" className="link" disabled={paging.blocked} onClick={loadEarlier}>
                Show earlier
              </button>
            )}
          </div>
          <FoldMemory value={folds}>
            <Hit value={hit}>
              <Virtualizer
                ref={list}
                data={rows}
                scrollRef={scroller}
                startMargin={START_PX}
                shift={prepended}
                keepMounted={found >= 0 ? [found] : undefined}
                onScroll={(offset) =>
                  offset < LOAD_WITHIN_PX && hasEarlier && !stuck.current && !paging.blocked && loadEarlier()
                }
              >
                {(row, index) => (
                  <RowView
                    key={row.key}
                    row={row}
                    streaming={moving && index === rows.length - 1}
                    closing={row === closing}
                  />
                )}
              </Virtualizer>
            </Hit>
          </FoldMemory>
          <div className="transcript-end">
            {state.turn && moving && (
              <>
                <Spinner /> {state.turn.waiting ?? 'Working'} <Elapsed since={state.turn.startedAt ?? Date.now()} />
              </>
            )}
          </div>
        </div>
      </section>
      {away && (
        <button type="button" className="button to-end" onClick={toEnd}>
          <ArrowDown />
          {state.asks.some((ask) => ask.kind === 'permission' && ask.planId) ? 'A plan awaits approval' : 'Latest'}
        </button>
      )}
    </div>
  );
}
