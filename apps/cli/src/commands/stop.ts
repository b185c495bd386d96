import { type CommonOptions, withClient } from '../connect.ts';
import { remoteUrl, runningHub } from '../locate.ts';
import { report, warn } from '../terminal/output.ts';

export async function stop(options: CommonOptions & { wait?: boolean }) {
  const running = Boolean(remoteUrl(options) ?? (await runningHub()));
  if (running) {
    await withClient({ ...options, start: false }, async (client) => {
      await client.request('_acphub/stop', { wait: options.wait });
      if (options.wait && !options.json) warn('Waiting for running turns to finish. `acphub stop` interrupts them.');
      // The hub closes its connections last, once its agents are gone and its home is free for another.
      await client.status.until(({ state }) => state !== 'open');
    });
  }
  report(options, { stopped: running }, running ? 'The hub has stopped.' : 'The hub is not running.');
}
