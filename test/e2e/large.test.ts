import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isCall } from '@acphub/client';
import { expect, test } from 'vitest';
import { ownerLink, withBrowser } from '../kit/browser.ts';
import { puppetSession } from '../kit/hub.ts';
import { output } from '../kit/puppets.ts';
import { openTerminal, tmuxPath } from '../kit/terminal.ts';

const MB = 1024 * 1024;

const storedBytes = (hub) =>
  readdirSync(hub.home)
    .filter((name) => name.startsWith('acphub.db') && !name.endsWith('-reserve'))
    .reduce((total, name) => total + statSync(join(hub.home, name)).size, 0);

/** A hub that held all that these tests send would die of it. */
const cappedSession = () => puppetSession({ env: { NODE_OPTIONS: '--max-old-space-size=192' } });

/** Runs a turn with nobody attached, so that the test's own clients are not what is under load. */
async function unattendedTurn({ hub, a, id, agent }, play) {
  await a.request('_acphub/send', { sessionId: id, prompt: [{ type: 'text', text: 'go' }] });
  a.close();
  const turn = await agent.prompts.next();
  await play();
  turn.end();
  await hub.shows(id, ({ status }) => status === 'idle');
}

const browser = withBrowser();

browser.test(
  '200 MB of history with a 20 MB result opens everywhere, in bounded pages, and the result can be fetched whole',
  async () => {
    const session = await cappedSession();
    const { hub, id, agent } = session;
    const huge = `start${'0123456789'.repeat(2 * MB)}end`;
    await unattendedTurn(session, async () => {
      for (let index = 0; index < 3600; index++) {
        agent.update('tool_call', {
          toolCallId: `call-${index}`,
          title: 'Read',
          status: 'completed',
          content: output('x'.repeat(50_000)),
        });
        await agent.drained();
      }
      agent.update('tool_call', { toolCallId: 'huge', title: 'Dump', status: 'completed', content: output(huge) });
    });
    await hub.restart();

    const opened = await (await hub.client()).open(id);
    const size = () => JSON.stringify(opened.view.get().entries).length;
    expect(size()).toBeLessThan(0.4 * MB);
    await opened.loadEarlier(MB);
    expect(size()).toBeGreaterThan(MB);
    expect(size()).toBeLessThan(2 * MB);
    expect(opened.view.get().entries.findLast(isCall).update.content[0].content.text).toMatch(
      /^\[acphub shortened.*\n\d+end$/,
    );
    expect((await opened.wholeCall('huge')).content[0].content.text === huge).toBe(true);

    expect((await hub.connect({ load: id })).updates('tool_call')).toHaveLength(3601);
    expect(await hub.cli(['log', id])).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/• Dump$/) });
    await (await browser.open(ownerLink(hub, id))).getByText('Dump', { exact: true }).first().waitFor();
    if (tmuxPath) await (await openTerminal(hub, `acphub attach ${id}`, 80, 24)).shows(/✓ Read\n✓ Dump/);
  },
);

test('output that is resent in full 2,000 times is stored about once, in bounded memory', async () => {
  const session = await cappedSession();
  const { hub, id, agent } = session;
  let soFar = '';
  await unattendedTurn(session, async () => {
    agent.update('tool_call', { toolCallId: 'build', title: 'Build', status: 'in_progress' });
    for (let index = 0; index < 2000; index++) {
      soFar += String(index).padEnd(1000, '.');
      agent.update('tool_call_update', { toolCallId: 'build', content: output(soFar) });
      await agent.drained();
    }
    agent.update('tool_call_update', { toolCallId: 'build', status: 'completed', content: output(soFar) });
  });
  await hub.restart();
  expect(storedBytes(hub)).toBeLessThan(2 * soFar.length);
  expect((await (await (await hub.client()).open(id)).wholeCall('build')).content).toEqual(output(soFar));
  const [call] = (await hub.connect({ load: id })).updates('tool_call');
  expect(call.status).toBe('completed');
  expect(call.content[0].content.text.endsWith(soFar.slice(-60_000))).toBe(true);
});
