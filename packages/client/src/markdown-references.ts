// Links and footnotes whose definitions are in another piece of their message.

/** Code is matched first, so that nothing inside it is. */
const CODE = /^[ \t]*(?<fence>`{3,}|~{3,})[\s\S]*?(?:^[ \t]*\k<fence>|$(?![\s\S]))|`[^`\n]*`/.source;
const DEFINITION = /^ {0,3}\[(?<label>[^[\]\n]{1,200})\]:[ \t]+(?<body>\S.*(?:\n+ {4}.*)*)\n?/.source;
const DEFINITIONS = new RegExp(`${CODE}|${DEFINITION}`, 'gm');
const USES = new RegExp(`${CODE}|${/\[(?<label>[^[\]\n]{1,200})\]/.source}`, 'gm');

const keyOf = (label = '') => label.trim().replace(/\s+/g, ' ').toLowerCase();
const superscript = (number: number) => String(number).replace(/\d/g, (digit) => '⁰¹²³⁴⁵⁶⁷⁸⁹'.charAt(Number(digit)));

type Groups = { label?: string; body?: string };
const replacing = (text: string, pattern: RegExp, change: (match: string, groups: Groups) => string) =>
  text.replace(pattern, (match, ...rest) => change(match, rest.at(-1)));

/** Gives each piece the definitions of its links. Footnotes are numbered through, and become pieces at the end. */
export function withReferences(pieces: string[]): string[] {
  const bodies = new Map<string, string>();
  const bare = pieces.map((piece) =>
    piece.includes(']:')
      ? replacing(piece, DEFINITIONS, (match, { label, body }) => {
          if (body && !bodies.has(keyOf(label))) bodies.set(keyOf(label), body);
          return body && label?.startsWith('^') ? '' : match;
        })
      : piece,
  );
  if (bodies.size === 0) return pieces;
  const numbers = new Map<string, number>();
  function resolved(piece: string): string {
    const links = new Set<string>();
    const text = replacing(piece, USES, (match, { label }) => {
      const key = keyOf(label);
      if (!bodies.has(key)) return match;
      if (key.startsWith('^')) return superscript(numbers.get(key) ?? numbers.set(key, numbers.size + 1).size);
      links.add(`[${key}]: ${bodies.get(key)}\n`);
      return match;
    });
    return links.size > 0 ? `${[...links].join('')}\n${text}` : text;
  }
  const all = bare.map(resolved);
  for (const [key, number] of numbers) all.push(resolved(`${number}. ${bodies.get(key)}\n`));
  return all;
}
