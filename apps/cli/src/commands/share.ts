import { type Invitation, isLoopback } from '@acphub/client';
import { renderUnicodeCompact } from 'uqr';
import { type CommonOptions, resolveSession, withClient } from '../connect.ts';
import { CliError, ExitCode } from '../exit-codes.ts';
import { oneLine, print, printJson, warn } from '../terminal/output.ts';
import { table } from '../terminal/table.ts';

interface ShareOptions extends CommonOptions {
  role: 'viewer' | 'contributor' | 'approver';
  name?: string;
  hub?: boolean;
  expires: number;
}

const REACH = {
  viewer: 'can read everything in the transcript, including the files and command output that the agent showed.',
  contributor: 'can prompt the agent, and so can read whatever the agent can read on this machine.',
  approver: 'can approve commands and change modes, and so can run anything on this machine as you.',
};

const expiry = ({ expiresAt }: Invitation) =>
  expiresAt === undefined ? 'never' : expiresAt < Date.now() ? 'expired' : new Date(expiresAt).toLocaleString();

export async function share(reference: string | undefined, options: ShareOptions) {
  const { role, name, hub, expires, json } = options;
  if (Boolean(reference) === Boolean(hub))
    throw new CliError(ExitCode.usage, 'Name a session to share, or give --hub to share all of them.');
  if (!name) throw new CliError(ExitCode.usage, 'Say whom the invitation is for, with --name.');
  await withClient(options, async (client) => {
    const sessionId = reference && (await resolveSession(client, reference));
    const { invitation, url, token } = await client.request('_acphub/invitations/create', {
      sessionId,
      name,
      role,
      expiresInSeconds: Math.ceil(expires),
    });
    if (json) printJson({ ...invitation, url, token });
    else print(url);
    const local = isLoopback(new URL(url).hostname);
    if (!json && process.stdout.isTTY) print(renderUnicodeCompact(url));
    warn(`${oneLine(name)} ${REACH[role]}`);
    if (local)
      warn(
        'The link opens on this machine only. For other devices, give the hub a --public-url: see docs/dashboard.md.',
      );
    if (!json)
      warn(`The link works until ${expiry(invitation)}. To end it sooner: acphub share revoke ${invitation.id}`);
  });
}

export const listShares = (options: CommonOptions) =>
  withClient(options, async (client) => {
    const { invitations } = await client.request('_acphub/invitations/list', {});
    if (options.json) return printJson(invitations);
    if (invitations.length === 0) return warn('There are no invitations.');
    const lines = table(invitations, [
      { heading: 'ID', text: ({ id }) => id },
      { heading: 'NAME', text: ({ name }) => name, flexible: true },
      { heading: 'ROLE', text: ({ role }) => role },
      { heading: 'SESSION', text: ({ sessionId }) => sessionId?.slice(0, 8) ?? 'all' },
      { heading: 'EXPIRES', text: expiry },
    ]);
    print(lines.join('\n'));
  });

export const revokeShare = (reference: string, options: CommonOptions) =>
  withClient(options, async (client) => {
    const { invitations } = await client.request('_acphub/invitations/list', {});
    const revoked = invitations.filter(({ id, name }) => id === reference || name === reference);
    if (revoked.length === 0)
      throw new CliError(
        ExitCode.notFound,
        `No invitation has the id or name "${reference}". See \`acphub share list\`.`,
      );
    for (const { id } of revoked) await client.request('_acphub/invitations/revoke', { id });
    if (options.json) printJson(revoked);
    else for (const { id, name } of revoked) warn(`Revoked ${id} (${oneLine(name)}).`);
  });
