// The search hit that a transcript is opened at.
import {
  type acp,
  bestMatch,
  isCall,
  messageOf,
  Observable,
  type SearchHit,
  type Session,
  searchableText,
  type TermMatch,
  termFinder,
  termsOf,
  textOf,
} from '@acphub/client';
import { useEffect, useMemo, useState } from 'react';
import { useSearchParams } from 'wouter';
import { sessionPath } from '../format.ts';
import { useHub, useObservable } from '../hub/context.ts';
import { useSession } from '../session/context.ts';
import { toast } from '../ui/Toasts.tsx';
import type { Row } from './rows.ts';

export interface Sought {
  anchor: string;
  find(text: string): TermMatch[];
  /** For a hit in a step: its checklist as it was then. */
  steps?: acp.PlanEntry[];
  /** Differs for each pick, even of the same hit. */
  pick: number;
  /** What the reader has opened or closed in the hit's rows since this pick. */
  folds: Map<string, boolean>;
}

const picks = new Observable(0);

/** The address does not change when the same hit is picked again. */
export const notePick = (): void => picks.set(picks.get() + 1);

export const hitPath = ({ sessionId, seq, anchor, checklist }: SearchHit, query: string): string =>
  `${sessionPath(sessionId)}?${new URLSearchParams({
    seq: String(seq),
    at: anchor,
    words: query,
    ...(checklist && { checklist: String(checklist) }),
  })}`;

/** A call has no row without its start, which may be long before the output that matched. */
function lacksStart(session: Session, anchor: string): boolean {
  const { entries, hasEarlier, ended } = session.view.get();
  const call = entries.find((entry) => isCall(entry) && entry.update.toolCallId === anchor);
  return hasEarlier && !ended && isCall(call) && call.update.title == null;
}

/** The hit in the address, once the history around it has been loaded. */
export function useSought(pageBytes: number): Sought | undefined {
  const { client } = useHub();
  const session = useSession();
  const pick = useObservable(picks);
  const [search] = useSearchParams();
  const address = search.toString();
  const [sought, setSought] = useState<Sought & { address: string }>();
  useEffect(() => {
    const { seq, at: anchor, words = '', checklist } = Object.fromEntries(new URLSearchParams(address));
    if (anchor === undefined) return;
    let wanted = true;
    async function readSteps(through: number) {
      const range = { sessionId: session.id, after: through - 1, through };
      const [event] = (await client.requestWithRetry('_acphub/export', range)).events;
      return event?.type === 'update' && event.update.sessionUpdate === 'plan' ? event.update.entries : undefined;
    }
    async function load(anchor: string) {
      if (seq) await session.loadBackTo(Math.max(0, Number(seq)));
      while (wanted && lacksStart(session, anchor)) await session.loadEarlier(pageBytes);
      const steps = checklist ? await readSteps(Number(checklist)) : undefined;
      if (wanted) setSought({ address, anchor, find: termFinder(termsOf(words)), steps, pick, folds: new Map() });
    }
    load(anchor).catch((error) => wanted && toast('error', messageOf(error)));
    return () => {
      wanted = false;
    };
  }, [client, session, address, pick, pageBytes]);
  return sought?.address === address ? sought : undefined;
}

function textIn(row: Row, anchor: string): string {
  if ('text' in row) return row.text;
  if (row.kind === 'prompt') return textOf(row.prompt.content);
  if (row.kind !== 'calls') return '';
  return row.calls.flatMap((call) => (call.update.toolCallId === anchor ? searchableText(call) : [])).join('\n');
}

/** Each row of the hit, after the subagents' rows that it is inside. */
function pathsIn(rows: Row[], sought: Sought): Row[][] {
  return rows.flatMap((row) => {
    if (sought.steps) return row.kind === 'checklist' ? [[row]] : [];
    const inner = row.kind === 'subagent' ? pathsIn(row.rows, sought).map((path) => [row, ...path]) : [];
    return row.anchors.includes(sought.anchor) ? [[row], ...inner] : inner;
  });
}

/** The way to the row that has the words. A long reply is many rows, and an agent may use a call's id again. */
export function useSoughtPath(rows: Row[], sought: Sought | undefined): Row[] {
  return useMemo(() => {
    if (!sought) return [];
    const paths = pathsIn(rows, sought);
    if (paths.length < 2) return paths[0] ?? [];
    const texts = paths.map((path) => `${textIn(path.at(-1) as Row, sought.anchor)}\n`);
    let before = bestMatch(sought.find(texts.join('')))?.start ?? 0;
    const holder = texts.findIndex(({ length }) => {
      before -= length;
      return before < 0;
    });
    return paths[holder] ?? [];
  }, [rows, sought]);
}
