import type { CommonOptions } from '../connect.ts';
import { CliError, ExitCode } from '../exit-codes.ts';
import { readAddress, titleOf } from '../keeper/files.ts';
import { namesWithKeepers, replace } from '../keeper/replace.ts';
import { assertCurrent, ensureHub, remoteUrl, runningHub } from '../locate.ts';
import { report, warn } from '../terminal/output.ts';

export async function restart(options: CommonOptions) {
  if (remoteUrl({}))
    throw new CliError(
      ExitCode.usage,
      "`acphub restart` works only on the hub's own machine. Unset ACPHUB_URL, or run it there.",
    );
  const hub = await runningHub();
  if (hub) assertCurrent(hub);
  const names = namesWithKeepers();
  if (names.length === 0) {
    const { url } = await ensureHub();
    return report(options, { restarted: [] }, `The hub was not running, and now is, at ${url}.`);
  }
  const restarted = await Promise.all(names.map(async (name) => ({ name, ...(await replace(name)) })));
  const { publicUrl } = readAddress() ?? {};
  if (hub && publicUrl !== hub.publicUrl)
    warn(
      `The hub is now at ${publicUrl}. Open pages, invitations and joined workers still go to ${hub.publicUrl}: run \`acphub\`, share again, and invite the workers again.`,
    );
  report(
    options,
    { restarted: restarted.map(({ name, pid, keeperPid, version }) => ({ name, pid, keeperPid, version })) },
    restarted
      .map(({ name, version }) => `${titleOf(name)} has restarted, as acphub ${version}. Its turns go on.`)
      .join('\n'),
  );
}
