import { type HubClient, machineOf, Overview, type OverviewEntry } from '@acphub/client';
import { type CommonOptions, withClient } from '../connect.ts';
import { oneLine, print, printJson, warn } from '../terminal/output.ts';
import { activityOf, folderOf, STATUS_STYLES } from '../terminal/sessions.ts';
import { table } from '../terminal/table.ts';
import { typedFolder } from '../typed-folder.ts';

interface ListOptions extends CommonOptions {
  watch?: boolean;
  archived?: boolean;
  cwd?: string;
  mine?: boolean;
  by?: string;
}

const wanted = (client: HubClient, { mine, by }: ListOptions, sessions: OverviewEntry[]) =>
  sessions.filter(
    ({ createdBy }) => (!mine || createdBy?.id === client.status.get().person?.id) && (!by || createdBy?.name === by),
  );

const sessionTable = (sessions: OverviewEntry[]): string[] =>
  table<OverviewEntry>(sessions, [
    { heading: 'ID', text: ({ id }) => id.slice(0, 8) },
    { heading: 'NAME', text: ({ name }) => name, flexible: true },
    { heading: 'AGENT', text: ({ agent }) => agent },
    { heading: 'FOLDER', text: folderOf, flexible: true },
    ...(sessions.some(({ worker }) => worker) ? [{ heading: 'MACHINE', text: machineOf }] : []),
    { heading: 'STATUS', text: ({ status }) => status.replace('_', ' '), style: ({ status }) => STATUS_STYLES[status] },
    { heading: 'DONE', text: ({ progress }) => (progress ? `${progress.done}/${progress.total}` : '') },
    { heading: 'STEP', text: activityOf, flexible: true },
  ]);

const MOST = 10_000;
const NO_SESSIONS = 'There are no sessions yet. Try: acphub run --agent demo hello';

const noneIn = (cwd?: string) => (cwd ? oneLine(`No session is in ${cwd}.`) : NO_SESSIONS);

function watch(client: HubClient, options: ListOptions, cwd?: string): Promise<never> {
  const { json } = options;
  const overview = new Overview(client, cwd);
  const draw = () => {
    const all = overview.get();
    if (!all) return;
    const sessions = wanted(client, options, all);
    if (json) return printJson(sessions);
    const link = client.status.get().state === 'open' ? [] : ['The link to the hub is lost. Reconnecting…'];
    const lines = [...link, ...(sessions.length > 0 ? sessionTable(sessions) : [noneIn(cwd)])];
    if (!process.stdout.isTTY) return print(`${lines.join('\n')}\n`);
    // Home, each line over the old one, and then the rest of the screen cleared.
    print(
      `\u001b[H${lines
        .slice(0, process.stdout.rows - 1)
        .map((line) => `\u001b[2K${line}`)
        .join('\n')}\u001b[J`,
    );
  };
  overview.subscribe(draw);
  if (!json) client.status.subscribe(draw);
  process.stdout.on('resize', draw);
  return new Promise(() => {});
}

export const ls = (options: ListOptions) =>
  withClient({ ...options, patient: options.watch }, async (client) => {
    const cwd = options.cwd && typedFolder(options.cwd);
    if (options.watch) return watch(client, options, cwd);
    const { sessions: all } = await client.request('_acphub/sessions', {
      limit: MOST,
      archived: options.archived,
      cwd,
    });
    const sessions = wanted(client, options, all);
    if (all.length === MOST) warn(`These are the latest ${MOST} sessions. \`acphub search\` finds older ones.`);
    const { notice } = client.status.get();
    if (notice) warn(oneLine(notice));
    if (options.json) printJson(sessions);
    else if (sessions.length > 0) print(sessionTable(sessions).join('\n'));
    else if (all.length > 0) warn('No session was made by that person.');
    else if (options.archived || !notice) warn(options.archived ? 'No session is archived.' : noneIn(cwd));
  });
