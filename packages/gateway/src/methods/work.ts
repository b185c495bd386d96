// A session's files: what has changed, and undoing, landing and archiving that.
import type { Role, WorkOperation, WorkParams } from '@acphub/protocol';
import type { CommandContext } from './command.ts';
import type { Handlers } from './define.ts';
import { assertMakerOrOwner } from './permissions.ts';

/** With `reserved`, the operation is only for the session's maker and the owner, and that is its verb in the refusal. */
const operation = <Name extends WorkOperation>(name: Name, role: Role, reserved?: string) => ({
  role,
  hubWide: reserved !== undefined,
  async handle({ sessionId, ...params }: { sessionId: string } & WorkParams<Name>, context: CommandContext) {
    const { host, connection, release } = context;
    if (reserved) await assertMakerOrOwner(context, sessionId, reserved);
    release();
    return host.work(sessionId, name, params as WorkParams<Name>, {
      by: connection.author,
      callerEnv: connection.caller.env,
    });
  },
});

export const workMethods = {
  '_acphub/turns': operation('turns', 'viewer'),
  '_acphub/changes': operation('changes', 'viewer'),
  '_acphub/changes/file': operation('fileDiff', 'viewer'),
  '_acphub/changes/patch': operation('patch', 'viewer'),
  '_acphub/files': operation('files', 'contributor'),
  '_acphub/undo': operation('undo', 'approver'),
  '_acphub/land': operation('land', 'approver', 'land'),
  '_acphub/archive': operation('archive', 'approver', 'archive'),
  '_acphub/relocate': operation('relocate', 'approver', 'move'),
  '_acphub/folders': {
    role: 'approver',
    hubWide: true,
    handle: ({ path, worker }, { host }) => host.folders(path, worker),
  },
} satisfies Partial<Handlers>;
