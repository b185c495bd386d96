import type { HubClient } from '@acphub/client';
import { AttachApp } from '../attach/app.ts';
import { lineOf } from '../attach/draft.ts';
import { Terminal } from '../attach/terminal.ts';
import { resolveSession, withClient } from '../connect.ts';
import { CliError, ExitCode } from '../exit-codes.ts';
import type { Target } from '../locate.ts';
import { warn } from '../terminal/output.ts';
import { type NewOptions, startWithPrompt } from './prompting.ts';

async function attachTo(options: Target, choose: (client: HubClient) => Promise<string | undefined>) {
  if (!process.stdin.isTTY || !process.stdout.isTTY)
    throw new CliError(ExitCode.usage, '`attach` needs a terminal. In a script, use `send`, `wait` and `log -f`.');
  const terminal = new Terminal();
  let app: AttachApp | undefined;
  const sending = () => [...(app?.unsent.values() ?? [])].flatMap((unsent) => [...unsent.sending]);
  let last: string | undefined;
  try {
    await withClient({ ...options, patient: true }, async (client) => {
      app = new AttachApp(client, terminal);
      last = await app.run(await choose(client));
      terminal.leave();
      const stored = Promise.allSettled(sending().map(([sent]) => sent));
      await Promise.race([stored, client.status.until(({ state }) => state !== 'open')]);
      for (const [, text] of sending()) warn(`The hub may not have got this prompt: ${text}`);
    });
  } finally {
    terminal.leave();
    for (const { draft } of app?.unsent.values() ?? []) if (lineOf(draft).trim()) warn(`Not sent: ${lineOf(draft)}`);
  }
  warn(`Detached. The agents work on; to return: acphub attach${last ? ` ${last.slice(0, 8)}` : ''}`);
}

export const attach = (reference: string | undefined, options: Target) =>
  attachTo(options, async (client) => (reference === undefined ? undefined : resolveSession(client, reference)));

export const createAndAttach = (words: string[], options: NewOptions) =>
  attachTo(options, (client) => startWithPrompt(client, words, options));
