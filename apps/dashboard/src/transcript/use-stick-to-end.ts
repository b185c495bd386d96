import { type KeyboardEvent as ReactKeyboardEvent, type RefObject, useLayoutEffect, useRef, useState } from 'react';
import { isTyping } from '../ui/use-keys.ts';

const NEAR_END_PX = 32;
/** How long after a wheel, key or touch a scroll still counts as the reader's doing. */
const GESTURE_MS = 400;
const GESTURES = ['wheel', 'touchmove', 'keydown', 'pointerdown', 'focusin'];
const UPWARD_KEYS = ['ArrowUp', 'PageUp', 'Home'];

function scrollsUp(event: Event): boolean {
  if (event instanceof WheelEvent) return event.deltaY < 0 && !event.ctrlKey;
  return event instanceof KeyboardEvent && UPWARD_KEYS.includes(event.key) && !isTyping(event);
}

/** Keeps a scroller at its end as its content grows, for as long as the reader leaves it there. */
export function useStickToEnd(scroller: RefObject<HTMLElement | null>) {
  const stuck = useRef(true);
  /** A search hit has put the scroller where it is, and the reader has not touched it since. */
  const held = useRef(false);
  const [away, setAway] = useState(false);

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    const listening = new AbortController();
    const options = { passive: true, signal: listening.signal };
    let gestureAt = Number.NEGATIVE_INFINITY;
    let pressed = false;
    let top = 0;
    const gap = () => element.scrollHeight - element.scrollTop - element.clientHeight;
    const atEnd = () => gap() < 2;
    const report = () => setAway(!stuck.current && gap() > NEAR_END_PX);

    // The list also scrolls by itself as it measures rows, which must not count as leaving the end.
    function onScroll() {
      const byReader = pressed || performance.now() - gestureAt < GESTURE_MS;
      const now = element?.scrollTop ?? 0;
      if (byReader && now < top && !atEnd()) stuck.current = false;
      else if (!held.current && now > top && gap() <= NEAR_END_PX) stuck.current = true;
      top = now;
      report();
    }
    function onGesture(event: Event) {
      // A dialog that closes hands the focus back, which is not the reader's doing.
      if (event.type !== 'focusin') held.current = false;
      // GESTURE_MS is counted from the next frame, which a busy page may be slow to reach.
      gestureAt = Number.POSITIVE_INFINITY;
      requestAnimationFrame(() => {
        gestureAt = performance.now();
      });
      if (event instanceof PointerEvent) pressed = event.type === 'pointerdown' && event.button === 0;
      // Stop following at once: a smooth scroll may start so slowly that following would undo its first step.
      if (scrollsUp(event) && element?.scrollTop) stuck.current = false;
      report();
    }
    // Whoever opens something wants to read it from its start.
    function onClick({ target }: Event) {
      if (target instanceof Element && target.closest('.fold-head')) stuck.current = false;
    }
    for (const type of GESTURES) element.addEventListener(type, onGesture, options);
    for (const type of ['pointerup', 'pointercancel'])
      addEventListener(type, (event) => pressed && onGesture(event), options);
    element.addEventListener('scroll', onScroll, options);
    element.addEventListener('click', onClick, options);

    const sizes = new ResizeObserver(() => {
      // A scroll in this same frame has not been announced yet.
      onScroll();
      if (stuck.current) element.scrollTop = element.scrollHeight;
      else if (!held.current && atEnd()) stuck.current = true;
      top = element.scrollTop;
      report();
    });
    for (const observed of [element, ...element.children]) sizes.observe(observed);
    return () => {
      listening.abort();
      sizes.disconnect();
    };
  }, [scroller]);

  /** Until its rows are measured a list may seem to be at its end, which must not make it stick there. */
  function hold() {
    held.current = true;
    stuck.current = false;
  }

  function toEnd() {
    held.current = false;
    stuck.current = true;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }

  // The browser would glide to where an end was, and miss it as the list measures rows on the way.
  function onKeyDown(event: ReactKeyboardEvent) {
    if (isTyping(event.nativeEvent) || event.shiftKey || event.altKey) return;
    if (event.key === 'Home') scroller.current?.scrollTo({ top: 0 });
    else if (event.key === 'End') toEnd();
    else return;
    event.preventDefault();
  }

  return { stuck, held, away, hold, toEnd, onKeyDown };
}
