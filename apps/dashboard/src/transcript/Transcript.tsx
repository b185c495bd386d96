import { nextPrompt, type SessionView } from '@acphub/client';
import { ArrowDown } from 'lucide-react';
import { use, useEffect, useEffectEvent, useLayoutEffect, useMemo, useRef, useState } from 'react';
import { Virtualizer, type VirtualizerHandle } from 'virtua';
import { useSearchParams } from 'wouter';
import { useAction } from '../hub/use-action.ts';
import { useSession } from '../session/context.ts';
import { FoldMemory } from '../ui/Fold.tsx';
import { Moving, Spinner } from '../ui/Spinner.tsx';
import { Elapsed } from '../ui/Time.tsx';
import { RowView, Sought } from './RowView.tsx';
import { holds, rowsOf } from './rows.ts';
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

export function Transcript({ view, pages }: { view: SessionView; pages: number }) {
  const { entries, hasEarlier, state } = view;
  const session = useSession();
  const moving = use(Moving);
  const rows = useMemo(() => rowsOf(entries, state.subagents), [entries, state.subagents]);
  const [folds] = useState(() => new Map<string, boolean>());
  const scroller = useRef<HTMLElement>(null);
  const list = useRef<VirtualizerHandle>(null);
  const { stuck, away, toEnd, onKeyDown } = useStickToEnd(scroller);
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

  // A search hit is opened as ?seq=…&at=…
  const [search] = useSearchParams();
  const [seq, sought] = [search.get('seq'), search.get('at') ?? undefined];
  const found = rows.findIndex((row) => holds(row, sought));
  const loadBack = useEffectEvent((to: number) => paging.run(() => session.loadBackTo(to)));
  const reveal = useEffectEvent(() => {
    stuck.current = false;
    list.current?.scrollToIndex(found, { align: 'start', offset: -START_PX });
  });
  const foundAnchor = found >= 0 ? sought : undefined;
  useEffect(() => void (seq && loadBack(Number(seq))), [seq]);
  useEffect(() => void (foundAnchor && reveal()), [foundAnchor]);

  // A turn that was cut short leaves its withdrawn request below its plan.
  const said = rows.filter(({ kind }) => kind !== 'remark' && kind !== 'answer');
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
            <Sought value={sought}>
              <Virtualizer
                ref={list}
                data={rows}
                scrollRef={scroller}
                startMargin={START_PX}
                shift={prepended}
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
            </Sought>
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
