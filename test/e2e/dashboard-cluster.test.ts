import { describe, expect } from 'vitest';
import { button, eventually, expectAccessible, ownerLink, region, send, withBrowser } from '../kit/browser.ts';
import { natsServer, puppetCluster } from '../kit/cluster.ts';
import { steps } from '../kit/puppets.ts';

const { open, test } = withBrowser();

describe.skipIf(!natsServer)('in a cluster', () => {
  test('a session starts on the chosen worker, and stays readable with no spinner when that is lost', async () => {
    const { hub, worker, puppets } = await puppetCluster();
    const page = await open(ownerLink(hub));
    await region(page, 'Machines').getByRole('heading', { name: 'one' }).waitFor();
    await expectAccessible(page);
    await button(page, 'New session').click();
    await page.getByLabel('Machine', { exact: true }).selectOption('one');
    await page.getByLabel('Folder').fill(worker.cwd);
    await button(page, 'Start').click();
    await send(page, 'Go');
    const agent = await puppets.next();
    await agent.prompts.next();
    agent.say('Under way.');
    agent.update('plan', { entries: steps('in_progress') });
    await region(page, 'Checklist').locator('.turning').waitFor();
    expect(await page.getByTitle('Worker').textContent()).toBe('one');

    await worker.kill('SIGKILL');
    await page.getByRole('alert').getByText('worker is lost').waitFor();
    await eventually(() => page.locator('.turning').count()).toBe(0);
    expect(await page.getByText('Under way.').isVisible()).toBe(true);
  });
});
