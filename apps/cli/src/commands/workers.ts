import { type CommonOptions, withClient } from '../connect.ts';
import { print, printJson, report, warn } from '../terminal/output.ts';
import { table } from '../terminal/table.ts';

export const workers = (options: CommonOptions) =>
  withClient(options, async (client) => {
    const { workers } = await client.request('_acphub/workers', {});
    if (options.json) return printJson(workers);
    if (workers.length === 0)
      return warn('There are no workers. A hub has them when it and they are started with --nats.');
    const lines = table(workers, [
      { heading: 'NAME', text: ({ name }) => name },
      { heading: 'STATE', text: ({ draining }) => (draining ? 'draining' : 'ready') },
      { heading: 'RUNNING', text: ({ live, capacity }) => `${live}/${capacity}` },
      { heading: 'AGENTS', text: ({ agents }) => agents.join(','), flexible: true },
      {
        heading: 'LABELS',
        text: ({ labels }) =>
          Object.entries(labels)
            .map((pair) => pair.join('='))
            .join(','),
        flexible: true,
      },
      { heading: 'FOLDERS', text: ({ folders }) => folders.join(','), flexible: true },
    ]);
    print(lines.join('\n'));
  });

export const drain = (name: string, options: CommonOptions & { undo?: boolean }) =>
  withClient(options, async (client) => {
    const draining = !options.undo;
    await client.request('_acphub/workers/drain', { name, draining });
    report(
      options,
      { name, draining },
      draining ? `${name} finishes its turns and takes no new ones.` : `${name} takes work again.`,
    );
  });
