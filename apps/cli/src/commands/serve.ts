import { openDashboard, signedInUrl } from '../browser.ts';
import { type HubOptions, startHub } from '../hub/hub.ts';
import { print, printJson, warn } from '../terminal/output.ts';

export async function serve(options: HubOptions & { json?: boolean; open?: boolean }) {
  const hub = await startHub(options);
  const addresses = { url: hub.url, acp: `${hub.url.replace(/^http/, 'ws')}/acp` };
  if (hub.restarted) warn(`acphub has restarted, at ${hub.url}`);
  else if (options.json) printJson(addresses);
  else {
    print(`acphub is running at ${addresses.url}, and speaks ACP at ${addresses.acp}`);
    // Anything but a terminal may be a log, where the token does not belong.
    print(
      process.stdout.isTTY ? `Your dashboard: ${signedInUrl(hub.localUrl)}` : 'Run `acphub` to open the dashboard.',
    );
  }
  if (hub.notice && !hub.restarted) warn(hub.notice);
  if (options.open) openDashboard(hub.localUrl);
  await hub.ended;
}
