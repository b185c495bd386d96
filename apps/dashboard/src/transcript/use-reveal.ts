import { type RefObject, useEffect, useEffectEvent } from 'react';
import type { VirtualizerHandle } from 'virtua';
import { markWords, scrollInside } from './marks.ts';
import type { Sought } from './sought.ts';

/** How far down the transcript the words are put, as a part of its height. */
const DEPTH = 0.3;

interface Options {
  scroller: RefObject<HTMLElement | null>;
  list: RefObject<VirtualizerHandle | null>;
  sought?: Sought;
  /** Which of the list's items has the hit, which the list must keep mounted, and the key of the row with the words. */
  index: number;
  rowKey?: string;
  /** True until the reader scrolls. */
  held: RefObject<boolean>;
  hold(): void;
}

/** Marks a hit's words, and keeps them in view while history, colours and whole outputs arrive around them. */
export function useReveal({ scroller, list, sought, index, rowKey, held, hold }: Options): void {
  const begin = useEffectEvent(hold);
  useEffect(() => void (sought && begin()), [sought]);

  // biome-ignore lint/correctness/useExhaustiveDependencies: `rowKey` says that another element has the words
  useEffect(() => {
    const frame = scroller.current;
    const row = frame?.querySelector('[data-sought]');
    // The list's own element around the row, or around the subagent's row that it is in.
    const item = row?.closest('.column > * > *');
    if (!sought || !frame || !row || !item) return;
    let marks: ReturnType<typeof markWords> | undefined;
    let placedAt: number | undefined;

    const mark = () => {
      marks?.unmark();
      marks = markWords(row.querySelector('.call.sought') ?? row, sought.find);
    };
    const place = () => {
      if (!held.current) return;
      if (marks?.best) scrollInside(row, marks.best);
      const depth = (marks?.best ?? row).getBoundingClientRect().top - item.getBoundingClientRect().top;
      if (Math.round(depth) === placedAt) return;
      placedAt = Math.round(depth);
      list.current?.scrollToIndex(index, { align: 'start', offset: depth - frame.clientHeight * DEPTH });
    };
    const changes = new MutationObserver(() => {
      mark();
      place();
    });
    const sizes = new ResizeObserver(place);
    mark();
    changes.observe(row, { childList: true, characterData: true, subtree: true });
    sizes.observe(item);
    return () => {
      changes.disconnect();
      sizes.disconnect();
      marks?.unmark();
    };
  }, [scroller, list, sought, index, rowKey, held]);
}
