import { type Entry, isCall, isTextChunk, type SearchHit, safeCut, textOf } from '@acphub/protocol';

const SNIPPET = { before: 40, after: 120 };

/** Scripts that put no spaces between words. Each character is indexed as a word, and a word is sought as a phrase. */
const UNSPACED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}ー]/gu;

export const tokenized = (text: string): string =>
  /[^\0-~]/.test(text) ? text.normalize('NFKC').replace(UNSPACED, ' $& ') : text;

/** The words and "quoted phrases" of a query. */
export const termsOf = (query: string): string[] =>
  [...query.matchAll(/"([^"]+)"|([^\s"]+)/g)]
    .map(([, phrase, word]) => phrase ?? word ?? '')
    .filter((term) => /[\p{L}\p{N}]/u.test(term));

/** Every term as an FTS5 string, so that nothing in it is syntax. Each also matches words that begin with it. */
export const matchExpression = (terms: string[]): string =>
  terms.map((term) => `"${tokenized(term).replace(/["\0]/g, ' ')}"*`).join(' ');

export function searchableText(entry: Entry): string {
  if (isTextChunk(entry)) return entry.update.content.text;
  if (entry.type === 'proposal') return entry.status === 'completed' ? entry.content : '';
  if (entry.type === 'turn_started' || entry.type === 'prompt_steered') return textOf(entry.prompt?.content ?? []);
  if (!isCall(entry)) return '';
  const content = (entry.update.content ?? []).map((item) =>
    item.type === 'diff' ? item.newText : item.type === 'content' ? textOf([item.content]) : '',
  );
  return [entry.update.title, ...content, entry.append].filter(Boolean).join('\n');
}

/** Without case or accents, and of the same length, so that a place in it is a place in the text. */
const folded = (text: string) =>
  text.replace(/[A-Z\u00c0-\u2fff\uff00-\uffef]/g, (letter) => letter.normalize('NFKD').toLowerCase().charAt(0));

export function snippetOf(text: string, terms: string[]): SearchHit['snippet'] {
  const words = terms.map((term) =>
    folded(term.normalize())
      .match(/[\p{L}\p{N}\p{M}]+/gu)
      ?.join('[^\\p{L}\\p{N}\\p{M}]*'),
  );
  const pattern = new RegExp(words.join('|'), 'gu');
  const whole = text.normalize();
  const first = Math.max(0, folded(whole).search(pattern));
  const [start, end] = [safeCut(whole, Math.max(0, first - SNIPPET.before)), safeCut(whole, first + SNIPPET.after)];
  const shown = `${start > 0 ? '…' : ''}${whole.slice(start, end).replace(/\s+/g, ' ')}${end < whole.length ? '…' : ''}`;

  const parts: SearchHit['snippet'] = [];
  let at = 0;
  for (const { index, 0: match } of folded(shown).matchAll(pattern)) {
    parts.push(
      { text: shown.slice(at, index), match: false },
      { text: shown.slice(index, index + match.length), match: true },
    );
    at = index + match.length;
  }
  return [...parts, { text: shown.slice(at), match: false }].filter((part) => part.text);
}
