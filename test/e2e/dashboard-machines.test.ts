import { expect } from 'vitest';
import { button, eventually, expectAccessible, ownerLink, region, send, withBrowser } from '../kit/browser.ts';
import { runWorker, twoMachines } from '../kit/machines.ts';
import { lastRequest } from '../kit/real-agents.ts';
import { gate } from '../kit/waiting.ts';

const { open, test } = withBrowser();

test('a machine is invited, given a project and a running session, and removed', async () => {
  const { hub, box, atHome, onBox } = await twoMachines('claude');
  const page = await open(ownerLink(await hub.start()));
  const openMachines = async () => {
    await button(page, 'Settings').click();
    await button(page, 'Machines').click();
  };
  await openMachines();
  await page.getByLabel('With a command').check();
  await page.getByLabel('Name', { exact: true }).fill('box');
  await button(page, 'Invite').click();
  const [, link] = /^acphub worker --join '(.*)'$/.exec(await page.getByLabel('Command', { exact: true }).inputValue());
  await page.getByRole('dialog').getByText('Invited').waitFor();
  await expectAccessible(page);
  await runWorker(box, 'box', ['--join', link]);
  await page.getByLabel('Command', { exact: true }).waitFor({ state: 'detached' });
  await page.keyboard.press('Escape');
  const card = region(page, 'Machines').getByRole('listitem', { name: 'box' });
  await eventually(() => card.textContent()).toMatch(/0 of 32 running.*Claude Code.*acphub \d.*Heard/);

  await button(page, 'New session').click();
  await page.getByLabel('Machine', { exact: true }).selectOption('box');
  await page.getByLabel('Folder').fill(hub.cwd);
  await button(page, 'Start').click();
  const held = gate();
  onBox.plays(() => held.opened.then(() => 'Said on the box.'));
  await send(page, 'Remember the narwhal');
  expect(await page.getByTitle('Worker').textContent()).toBe('box');

  await button(page, 'Session actions').click();
  await button(page, 'Move to another machine').click();
  await page.getByLabel('local').waitFor();
  await expectAccessible(page);
  await page.getByRole('dialog').getByRole('button', { name: 'Move', exact: true }).click();
  await page.getByText('It moves to local when this turn ends.').waitFor();
  held.open();
  await page.getByText('moved the session from box to local').waitFor();
  await page.getByTitle('Worker').waitFor({ state: 'detached' });
  await send(page, 'Go on');
  await page.getByText('Done.', { exact: true }).waitFor();
  expect(lastRequest(atHome)).toMatch(/narwhal.*Said on the box/);

  await page.goto(hub.url);
  await button(card, 'Remove box').click();
  await button(card, 'Remove box').click();
  await card.waitFor({ state: 'detached' });
  expect((await box.process).exitCode).toBe(5);
});
