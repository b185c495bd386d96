import measure from 'fast-string-truncated-width';

/** How many columns a terminal gives the text. Plain ASCII spares the library compiling its Unicode classes. */
export const widthOf = (text: string): number => (/^[ -~]*$/.test(text) ? text.length : measure(text).width);

export function truncate(text: string, limit: number): string {
  return widthOf(text) <= limit ? text : `${text.slice(0, measure(text, { limit, ellipsis: '…' }).index)}…`;
}
