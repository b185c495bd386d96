import { basename } from 'node:path';
import type { OverviewEntry, Status } from '@acphub/client';
import { type CommonOptions, withClient } from '../connect.ts';
import { print, printJson, warn } from '../terminal/output.ts';
import { table } from '../terminal/table.ts';

const STATUS_STYLES = {
  needs_action: 'yellow',
  working: 'cyan',
  background: 'cyan',
  idle: 'green',
  asleep: 'dim',
  interrupted: 'red',
  failed: 'red',
  unreachable: 'red',
} as const satisfies Record<Status, string>;

export const sessionTable = (sessions: OverviewEntry[]): string[] =>
  table(sessions, [
    { heading: 'ID', text: ({ id }) => id.slice(0, 8) },
    { heading: 'NAME', text: ({ name }) => name, flexible: true },
    { heading: 'AGENT', text: ({ agent }) => agent },
    { heading: 'FOLDER', text: ({ cwd }) => basename(cwd), flexible: true },
    { heading: 'STATUS', text: ({ status }) => status.replace('_', ' '), style: ({ status }) => STATUS_STYLES[status] },
    { heading: 'DONE', text: ({ progress }) => (progress ? `${progress.done}/${progress.total}` : '') },
    { heading: 'STEP', text: ({ asks, step }) => asks[0]?.title ?? step ?? '', flexible: true },
  ]);

export const ls = (options: CommonOptions) =>
  withClient(options, async (client) => {
    const { sessions } = await client.request('_acphub/sessions', { limit: 10_000 });
    if (options.json) printJson(sessions);
    else if (sessions.length > 0) print(sessionTable(sessions).join('\n'));
    else warn('There are no sessions yet. Try: acphub run --agent demo hello');
  });
