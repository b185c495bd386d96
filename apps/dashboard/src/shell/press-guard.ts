// A press is aimed at what a person saw a moment ago. So a control that has only just appeared or moved takes none.
import { toast } from '../ui/Toasts.tsx';

const SETTLE_MS = 500;
/** The controls that come, go and move because of what an agent or another person does. */
const SHIFTING_BUTTONS = ':is([data-ask], .dock-scroll, .composer .actions) button';

const places = new WeakMap<Element, string>();
const settling = new WeakMap<Element, number>();

/** Where it is in the layout, which scrolling does not change. */
function placeOf(control: HTMLElement): string {
  let [left, top] = [0, 0];
  for (let at: Element | null = control; at instanceof HTMLElement; at = at.offsetParent) {
    left += at.offsetLeft;
    top += at.offsetTop;
  }
  return `${left + control.offsetWidth} ${top}`;
}

function disableMovedButtons() {
  for (const control of document.querySelectorAll<HTMLElement>(SHIFTING_BUTTONS)) {
    const place = placeOf(control);
    if (places.get(control) === place) continue;
    places.set(control, place);
    clearTimeout(settling.get(control));
    control.ariaDisabled = 'true';
    settling.set(
      control,
      window.setTimeout(() => control.removeAttribute('aria-disabled'), SETTLE_MS),
    );
  }
}

export function guardPresses(): void {
  new MutationObserver(disableMovedButtons).observe(document.body, { childList: true, subtree: true });
  for (const type of ['input', 'resize']) addEventListener(type, disableMovedButtons);

  let pressed: Element | null = null;
  function onClick(event: MouseEvent) {
    const control = event.target instanceof Element ? event.target.closest('button, a') : null;
    // A click by keyboard needs no guard: it goes to the focused control, and a new control does not inherit the focus.
    if (event.detail === 0) return;
    // The second click of a double click would land on whatever the first one put there.
    const repeated = event.detail > 1 && pressed !== null && (control !== pressed || control.matches(SHIFTING_BUTTONS));
    const unsettled = control?.ariaDisabled === 'true';
    if (event.detail === 1) pressed = control;
    if (!control || !(repeated || unsettled)) return;
    event.preventDefault();
    event.stopPropagation();
    if (!repeated)
      toast(
        'warning',
        'That button had only just appeared or moved, so nothing was done. Press it again if you meant it.',
      );
  }
  addEventListener('click', onClick, { capture: true });
}
