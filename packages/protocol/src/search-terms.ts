// Where the words of a query are in a text, for a hit's snippet and for the marks in a transcript.

/** Scripts that put no spaces between words. Each character is indexed as a word, and a word is sought as a phrase. */
export const UNSPACED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}ー]/gu;

const WORD_START = `(?:(?=${UNSPACED.source})|(?<!(?!${UNSPACED.source})[\\p{L}\\p{N}]))`;
/** Terms that begin within this many characters count as being together. */
const NEAR = 100;

export interface TermMatch {
  start: number;
  end: number;
  /** Which of the terms it is. */
  term: number;
}

/** The words and "quoted phrases" of a query. */
export const termsOf = (query: string): string[] =>
  [...query.matchAll(/"([^"]+)"|([^\s"]+)/g)]
    .map(([, phrase, word]) => phrase ?? word ?? '')
    .filter((term) => /[\p{L}\p{N}]/u.test(term));

/** Without case or accents, and of the same length, so that a place in it is a place in the text. */
const folded = (text: string) =>
  text.replace(/[A-Z\u00c0-\u2fff\uff00-\uffef]/g, (letter) => letter.normalize('NFKD').toLowerCase().charAt(0));

/** Prepares a search for the terms, each at the start of a word. */
export function termFinder(terms: string[]): (text: string) => TermMatch[] {
  const phrases = terms
    .toSorted((a, b) => b.length - a.length)
    .flatMap(
      (term) =>
        folded(term.normalize())
          .match(/[\p{L}\p{N}\p{M}]+/gu)
          ?.join('[^\\p{L}\\p{N}\\p{M}]*') ?? [],
    );
  if (phrases.length === 0) return () => [];
  const pattern = new RegExp(`${WORD_START}(?:(${phrases.join(')|(')}))`, 'gu');
  return (text) =>
    Array.from(folded(text).matchAll(pattern), (match) => ({
      start: match.index,
      end: match.index + match[0].length,
      term: match.indexOf(match[0], 1),
    }));
}

/**
 * The match that a reader is after: where the most terms are together, and failing that the rarest term. So "the
 * aardvark" does not lead to a text's first "the".
 */
export function bestMatch(matches: TermMatch[]): TermMatch | undefined {
  const counts = new Map<number, number>();
  for (const { term } of matches) counts.set(term, (counts.get(term) ?? 0) + 1);
  let best: { match: TermMatch; score: number } | undefined;
  const latest = new Map<number, TermMatch>();
  for (const match of matches) {
    latest.delete(match.term);
    latest.set(match.term, match);
    for (const earlier of latest.values()) if (match.start - earlier.start > NEAR) latest.delete(earlier.term);
    const score = latest.size + 1 / (1 + Math.min(...Array.from(latest.keys(), (term) => counts.get(term) ?? 0)));
    const [first = match] = latest.values();
    if (!best || score > best.score) best = { match: first, score };
  }
  return best?.match;
}
