import { openDashboard, signedInUrl } from '../browser.ts';
import { type HubOptions, startHub } from '../hub/hub.ts';
import { print, printJson } from '../terminal/output.ts';

export async function serve(options: HubOptions & { json?: boolean; open?: boolean }) {
  const hub = await startHub(options).catch((error) => {
    // What was already started would keep the process alive.
    setImmediate(() => process.exit());
    throw error;
  });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, hub.stop);
  // A file size limit should fail a write, as a full disk does. execa's exit hook would make it end the hub.
  process.on('SIGXFSZ', () => {});

  const addresses = { url: hub.url, acp: `${hub.url.replace(/^http/, 'ws')}/acp` };
  if (options.json) printJson(addresses);
  else {
    print(`acphub is running at ${addresses.url}, and speaks ACP at ${addresses.acp}`);
    // Anything but a terminal may be a log, where the token does not belong.
    print(
      process.stdout.isTTY ? `Your dashboard: ${signedInUrl(hub.localUrl)}` : 'Run `acphub` to open the dashboard.',
    );
  }
  if (options.open) openDashboard(hub.localUrl);
  await hub.stopped;
  process.exit();
}
