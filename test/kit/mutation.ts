import fc from 'fast-check';

const ODD_VALUES = [
  null,
  undefined,
  0,
  -1,
  1e99,
  0.5,
  '',
  '__proto__',
  'constructor',
  '\ud800',
  true,
  [],
  {},
  [null],
  [[]],
  { type: 'text' },
];

function pathsIn(value, path = []) {
  const inner = typeof value === 'object' && value !== null ? Object.keys(value) : [];
  return [path, ...inner.flatMap((key) => pathsIn(value[key], [...path, key]))];
}

/** A function that gives a copy of a message with one of its values, at any depth, replaced or removed. */
export const mutator = fc
  .tuple(fc.nat(), fc.oneof(fc.constantFrom(...ODD_VALUES), fc.jsonValue({ maxDepth: 2 })))
  .map(([pick, odd]) => (message) => {
    const holder = { message: structuredClone(message) };
    const paths = pathsIn(holder.message, ['message']).slice(1);
    const path = paths[pick % paths.length] ?? ['message'];
    path.slice(0, -1).reduce((parent, key) => parent[key], holder)[path.at(-1)] = odd;
    return JSON.parse(JSON.stringify(holder.message ?? {}));
  });
