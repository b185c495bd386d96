import { withSession } from '../connect.ts';
import { CliError, ExitCode } from '../exit-codes.ts';
import type { Target } from '../locate.ts';
import { warn } from '../terminal/output.ts';

/** The alternate screen, and marks around a paste, so that its line breaks are not taken for Enter. */
const MODES = { enter: '\u001b[?1049h\u001b[H\u001b[?2004h', leave: '\u001b[?2004l\u001b[?1049l' };

export async function attach(reference: string, options: Target) {
  if (!process.stdin.isTTY || !process.stdout.isTTY) {
    throw new CliError(ExitCode.usage, '`attach` needs a terminal. In a script, use `send`, `wait` and `log -f`.');
  }
  // Where these are set, ink draws only its last frame.
  delete process.env.CI;
  delete process.env.CONTINUOUS_INTEGRATION;
  const [{ render }, { Screen }] = await Promise.all([import('ink'), import('../attach/screen.tsx')]);

  await withSession(reference, { ...options, patient: true, bytes: 64 * 1024 }, async (session, client) => {
    const sending = new Map<Promise<unknown>, string>();
    const send = (text: string, steer: boolean) => {
      const sent: Promise<unknown> = session.send(text, { steer }).finally(() => sending.delete(sent));
      sending.set(sent, text);
      return sent;
    };
    process.stdin.setRawMode(true);
    process.stdout.write(MODES.enter);
    try {
      await render(<Screen client={client} session={session} send={send} />, { exitOnCtrlC: false }).waitUntilExit();
    } finally {
      process.stdout.write(MODES.leave);
      process.stdin.setRawMode(false);
    }
    await Promise.race([Promise.allSettled(sending.keys()), client.status.until(({ state }) => state !== 'open')]);
    for (const text of sending.values()) warn(`The hub may not have got this prompt: ${text}`);
    warn(`Detached. The session goes on; to return: acphub attach ${session.id.slice(0, 8)}`);
  });
}
