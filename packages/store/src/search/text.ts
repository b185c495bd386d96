import { bestMatch, type SearchHit, safeCut, type TermMatch, UNSPACED } from '@acphub/protocol';

const SNIPPET = { before: 40, after: 120 };

export const tokenized = (text: string): string =>
  /[^\0-~]/.test(text) ? text.normalize('NFKC').replace(UNSPACED, ' $& ') : text;

/** Every term as an FTS5 string, so that nothing in it is syntax. Each also matches words that begin with it. */
export const matchExpression = (terms: string[]): string =>
  terms.map((term) => `"${tokenized(term).replace(/["\0]/g, ' ')}"*`).join(' ');

export function snippetOf(text: string, find: (text: string) => TermMatch[]): SearchHit['snippet'] {
  const whole = text.normalize();
  const first = bestMatch(find(whole))?.start ?? 0;
  const [start, end] = [safeCut(whole, Math.max(0, first - SNIPPET.before)), safeCut(whole, first + SNIPPET.after)];
  const shown = `${start > 0 ? '…' : ''}${whole.slice(start, end).replace(/\s+/g, ' ')}${end < whole.length ? '…' : ''}`;

  const parts: SearchHit['snippet'] = [];
  let at = 0;
  for (const match of find(shown)) {
    parts.push(
      { text: shown.slice(at, match.start), match: false },
      { text: shown.slice(match.start, match.end), match: true },
    );
    at = match.end;
  }
  return [...parts, { text: shown.slice(at), match: false }].filter((part) => part.text);
}
