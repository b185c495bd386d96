import { type Invitation, isLoopback, type ResultOf } from '@acphub/client';
import { useState } from 'react';
import { moment } from '../format.ts';
import { useHub, useSessions } from '../hub/context.ts';
import { useAction } from '../hub/use-action.ts';
import { useQuery } from '../hub/use-query.ts';
import { CopyField } from '../ui/CopyButton.tsx';
import { type Closable, Dialog } from '../ui/Dialog.tsx';
import { Choice, Form, Labelled, Problem, textField } from '../ui/Form.tsx';
import { QrCode } from './QrCode.tsx';

type Invited = ResultOf<'_acphub/invitations/create'>;

const ROLES = [
  ['viewer', 'Viewer', 'Watches'],
  ['contributor', 'Contributor', 'Also prompts and stops'],
  ['approver', 'Approver', 'Also allows commands, as you'],
] as const;

const DAY = 86_400;
const LIFETIMES = { '1 hour': 3600, '1 day': DAY, '7 days': 7 * DAY, '30 days': 30 * DAY, '1 year': 365 * DAY };

function InviteForm({ sessionId, onInvited }: { sessionId?: string; onInvited(invited: Invited): void }) {
  const { client } = useHub();
  async function invite(fields: FormData) {
    const [role] = ROLES.find(([name]) => name === fields.get('role')) ?? ROLES[0];
    const grant = {
      sessionId,
      role,
      name: textField(fields, 'name'),
      expiresInSeconds: Number(fields.get('lifetime')),
    };
    onInvited(await client.request('_acphub/invitations/create', grant));
  }
  return (
    <Form submit="Create link" onSubmit={invite}>
      <div className="field-row">
        <Labelled label="Who is it for?">
          {(id) => (
            <input
              id={id}
              name="name"
              placeholder="A person or a device"
              maxLength={64}
              autoComplete="off"
              required
              data-autofocus
            />
          )}
        </Labelled>
        <Labelled label="Expires in">
          {(id) => (
            <select id={id} name="lifetime" defaultValue={7 * DAY}>
              {Object.entries(LIFETIMES).map(([label, seconds]) => (
                <option key={label} value={seconds}>
                  {label}
                </option>
              ))}
            </select>
          )}
        </Labelled>
      </div>
      <fieldset className="choices">
        <legend>Role</legend>
        {ROLES.map(([role, label, rights]) => (
          <Choice key={role} label={label} hint={rights} name="role" value={role} defaultChecked={role === 'viewer'} />
        ))}
      </fieldset>
    </Form>
  );
}

function NewLink({ invited: { url, invitation }, onDone }: { invited: Invited; onDone(): void }) {
  return (
    <div className="new-link">
      <QrCode text={url} />
      <CopyField text={url} label="Link" />
      <p className="muted">
        Anyone with this link signs in as {invitation.name}. It is shown only now.
        {isLoopback(new URL(url).hostname) && (
          <>
            {' '}
            It works only on this machine until the hub is given a <code>--public-url</code>.
          </>
        )}
      </p>
      <button type="button" className="button" onClick={onDone}>
        Create another
      </button>
    </div>
  );
}

const lifeOf = ({ createdAt, expiresAt }: Invitation) =>
  expiresAt === undefined
    ? `since ${moment(createdAt)}`
    : `${expiresAt < Date.now() ? 'expired' : 'until'} ${moment(expiresAt)}`;

/** Shares one session, or without one the whole hub. */
export function ShareDialog({ sessionId, onClose }: Closable & { sessionId?: string }) {
  const { client } = useHub();
  const sessions = useSessions();
  const { run, blocked, error } = useAction({ inline: true });
  const [invited, setInvited] = useState<Invited>();
  const { result, refresh } = useQuery('_acphub/invitations/list', {}, invited?.invitation.id);
  const invitations =
    result?.invitations.filter(
      (each) => !sessionId || (each.role !== 'owner' && (each.sessionId ?? sessionId) === sessionId),
    ) ?? [];
  const scopeOf = (invitation: Invitation) =>
    invitation.sessionId
      ? (sessions?.find(({ id }) => id === invitation.sessionId)?.name ?? 'One session')
      : 'Whole hub';

  async function revoke(id: string) {
    await client.request('_acphub/invitations/revoke', { id });
    if (id === invited?.invitation.id) setInvited(undefined);
    refresh();
  }

  return (
    <Dialog title={sessionId ? 'Share this session' : 'Share the hub'} onClose={onClose}>
      {invited ? (
        <NewLink invited={invited} onDone={() => setInvited(undefined)} />
      ) : (
        <InviteForm sessionId={sessionId} onInvited={setInvited} />
      )}
      <Problem>{error}</Problem>
      {invitations.length > 0 && (
        <footer>
          <h3 className="eyebrow">Who has a link</h3>
          <ul className="invitations">
            {invitations.map((each) => (
              <li key={each.id}>
                <div>
                  <strong>{each.name}</strong> <span className="tag">{each.role}</span>
                  <small className="clip">{`${scopeOf(each)} · ${lifeOf(each)}`}</small>
                </div>
                <button
                  type="button"
                  className="button"
                  aria-label={`Revoke ${each.name}`}
                  disabled={blocked}
                  onClick={() => run(() => revoke(each.id))}
                >
                  Revoke
                </button>
              </li>
            ))}
          </ul>
        </footer>
      )}
    </Dialog>
  );
}
