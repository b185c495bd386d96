import { type HubOptions, startHub } from '../hub/hub.ts';
import { print, printJson } from '../terminal/output.ts';

export async function serve(options: HubOptions & { json?: boolean }) {
  const hub = await startHub(options);
  const addresses = { url: hub.url, acp: `${hub.url.replace(/^http/, 'ws')}/acp` };
  if (options.json) printJson(addresses);
  else {
    print(`acphub is running at ${addresses.url}, and speaks ACP at ${addresses.acp}`);
    print('Try `acphub run --agent demo hello` in another terminal. Ctrl-C stops the hub.');
  }
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, hub.stop);
  await hub.stopped;
  process.exit();
}
