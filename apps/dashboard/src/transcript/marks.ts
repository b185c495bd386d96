import { bestMatch, type TermMatch } from '@acphub/client';

/** Only this many matches on each side of the best one are marked. */
const MARKS_AROUND = 200;
/** The text of two of these is never one word. */
const BLOCKS = 'p, li, td, th, h1, h2, h3, h4, h5, h6, pre, div, button, .diff-line';

/** An element's text as it is read, and where each of its text nodes begins in that. */
function readText(element: Element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes: { node: Node; start: number }[] = [];
  let text = '';
  let lastBlock: Element | null | undefined;
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    const block = node.parentElement?.closest(BLOCKS);
    if (block !== lastBlock) text += '\n';
    lastBlock = block;
    nodes.push({ node, start: text.length });
    text += node.nodeValue;
  }
  return { text, nodes };
}

/**
 * Marks the words in an element as a CSS highlight, which leaves React's nodes alone and reaches across the spans of
 * coloured code. `best` is the range to bring into view.
 */
export function markWords(element: Element, find: (text: string) => TermMatch[]): { best?: Range; unmark(): void } {
  const { text, nodes } = readText(element);
  const matches = find(text);
  const chosen = bestMatch(matches);
  if (!chosen) return { unmark() {} };

  function rangeOf({ start, end }: TermMatch): Range {
    const range = new Range();
    const [first, last] = [nodes.findLast((each) => each.start <= start), nodes.findLast((each) => each.start < end)];
    if (first) range.setStart(first.node, start - first.start);
    if (last) range.setEnd(last.node, end - last.start);
    return range;
  }
  const middle = matches.indexOf(chosen);
  const ranges = matches.slice(Math.max(0, middle - MARKS_AROUND), middle + MARKS_AROUND).map(rangeOf);
  // A browser without highlights still goes to the words.
  CSS.highlights?.set('sought', new Highlight(...ranges));
  return { best: rangeOf(chosen), unmark: () => CSS.highlights?.delete('sought') };
}

/** Brings a range into view in each box that scrolls by itself, such as a command's output, up to `outer`. */
export function scrollInside(outer: Element, range: Range): void {
  for (let box = range.startContainer.parentElement; box && box !== outer; box = box.parentElement) {
    const { overflowX, overflowY } = getComputedStyle(box);
    const [words, frame] = [range.getBoundingClientRect(), box.getBoundingClientRect()];
    if (overflowY === 'auto') box.scrollTop += words.top - frame.top - frame.height / 2;
    if (overflowX === 'auto' && (words.left < frame.left || words.right > frame.right))
      box.scrollLeft += words.left - frame.left - frame.width / 3;
  }
}
