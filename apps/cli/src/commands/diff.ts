import { caveatsOf, type HubClient, hasChanges, LineSplitter, readPatch, tallyText, workOfSteps } from '@acphub/client';
import { type CommonOptions, resolveSession, withClient } from '../connect.ts';
import { fileLines } from '../terminal/changes.ts';
import { drained, oneLine, painter, print, printJson, visible, warn } from '../terminal/output.ts';
import { page } from '../terminal/pager.ts';
import { table } from '../terminal/table.ts';

interface DiffOptions extends CommonOptions {
  turn?: number;
  step?: number;
  stat?: boolean;
  list?: boolean;
}

const STYLES = { '+': 'green', '-': 'red', '@': 'cyan' } as const;

/** The patch for a person: coloured, with no control characters, and without the contents of binary files. */
async function* forTerminal(patch: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const paint = painter(process.stdout);
  const [decoder, splitter] = [new TextDecoder(), new LineSplitter()];
  let part: 'head' | 'hunk' | 'binary' = 'head';
  function show(line: string): string {
    if (line.startsWith('diff --git ')) part = 'head';
    else if (part === 'binary') return '';
    else if (line.startsWith('@@')) part = 'hunk';
    else if (line === 'GIT binary patch') {
      part = 'binary';
      return 'Binary, or too large to show\n';
    }
    const style = part === 'head' ? 'bold' : STYLES[line[0] as keyof typeof STYLES];
    const text = visible(line.replace(/\r$/, ''));
    return `${style ? paint(style, text) : text}\n`;
  }
  for await (const bytes of patch)
    yield splitter
      .push(decoder.decode(bytes, { stream: true }))
      .map(show)
      .join('');
}

async function listTurns(client: HubClient, sessionId: string, { json }: DiffOptions) {
  const { turns } = await client.request('_acphub/turns', { sessionId });
  if (json) return printJson(turns);
  if (turns.length === 0) return warn('The session has had no turn.');
  const lines = table(turns, [
    { heading: 'TURN', text: ({ number }) => String(number) },
    { heading: 'PROMPT', text: ({ title }) => title, flexible: true },
    {
      heading: 'CHANGES',
      text: ({ changes, undone }) =>
        changes && hasChanges(changes) ? tallyText(changes) + (undone ? ' (undone)' : '') : '',
    },
  ]);
  print(lines.join('\n'));
}

export const diff = (reference: string, options: DiffOptions) =>
  withClient({ ...options, away: true }, async (client) => {
    const { turn, step, stat, json } = options;
    const sessionId = await resolveSession(client, reference);
    if (options.list) return listTurns(client, sessionId, options);
    const list = await client.request('_acphub/changes', { sessionId, turn, step });
    const { changes, files, skipped } = list;
    if (json) return printJson(list);

    const ofStep = step
      ? workOfSteps((await client.request('_acphub/state', { sessionId })).state)[step - 1]
      : undefined;
    for (const caveat of caveatsOf(list, ofStep?.combinedWith)) warn(oneLine(caveat));
    if (changes.files === 0) return skipped.length > 0 ? undefined : warn('Nothing has changed.');
    if (stat) return print([...fileLines(files, process.stdout), tallyText({ ...changes, skipped: 0 })].join('\n'));

    const patch = readPatch(client, sessionId, changes);
    if (process.stdout.isTTY) return page(forTerminal(patch));
    for await (const bytes of patch) {
      process.stdout.write(bytes);
      await drained();
    }
  });
