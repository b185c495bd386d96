import { type CommonOptions, withClient } from '../connect.ts';
import { remoteUrl, runningHub } from '../locate.ts';
import { printJson, warn } from '../terminal/output.ts';

export async function stop(options: CommonOptions) {
  const running = Boolean(remoteUrl(options) ?? (await runningHub()));
  if (running) {
    // The hub closes its connections last, once its agents are gone and its home is free for another.
    await withClient(
      options,
      async (client) => {
        await client.request('_acphub/stop', {});
        await client.status.until(({ state }) => state !== 'open');
      },
      { start: false },
    );
  }
  if (options.json) printJson({ stopped: running });
  else warn(running ? 'The hub has stopped.' : 'The hub is not running.');
}
