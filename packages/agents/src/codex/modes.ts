// A mode chooses among the sandboxes that the user's settings define. It never changes what one of them allows.
import type { acp } from '@acphub/protocol';
import type { CodexState, ThreadOpened } from './wire.ts';

const MODES: acp.SessionConfigSelectOption[] = [
  { value: 'read-only', name: 'Read only', description: 'Asks before it edits or leaves the sandbox' },
  { value: 'auto', name: 'Workspace', description: 'Edits and runs commands inside the folder, and asks for more' },
  {
    value: 'auto-review',
    name: 'Auto review',
    description: 'As Workspace, but a model decides what needs your approval',
  },
  { value: 'full-access', name: 'Full access', description: 'No sandbox, and never asks' },
  { value: 'plan', name: 'Plan', description: 'Explores and proposes a plan, changing nothing' },
];

const SANDBOXES: Record<string, string> = {
  readOnly: 'read-only',
  workspaceWrite: 'auto',
  dangerFullAccess: 'full-access',
};
const PROFILE = 'profile:';

/** The names of Codex's own profiles begin with a colon. */
export const isUsersProfile = (id: string): boolean => !id.startsWith(':');

export const modeChoices = ({ profiles }: CodexState): acp.SessionConfigSelectOption[] => [
  ...MODES,
  ...profiles.map(({ id, description }) => ({
    value: PROFILE + id,
    name: id,
    description: description ?? 'One of your permission profiles',
  })),
];

/** The mode that a thread is in, and the exact permissions that it stands for. */
export function modeOf({ sandbox, approvalPolicy, approvalsReviewer, activePermissionProfile: profile }: ThreadOpened) {
  const named = profile && isUsersProfile(profile.id) ? profile.id : undefined;
  const plain = SANDBOXES[sandbox.type] ?? 'custom';
  const reviewed = plain === 'auto' && (approvalsReviewer ?? 'user') !== 'user';
  return {
    mode: named ? PROFILE + named : reviewed ? 'auto-review' : plain,
    permissions: {
      ...(profile ? { permissions: profile.id } : { sandboxPolicy: sandbox }),
      approvalPolicy,
      approvalsReviewer,
    },
  };
}

/** The user's own policy, unless that is just the "never" that goes with full access. */
function approvalPolicyOf({ configured, config }: CodexState): unknown {
  if (configured?.mode !== 'full-access') return configured?.permissions.approvalPolicy;
  const own = config.approval_policy ?? 'on-request';
  return own === 'never' && config.sandbox_mode === 'danger-full-access' ? 'on-request' : own;
}

// Asking Codex for its "workspace-write" sandbox by name would make it trust the project for good.
function workspaceSandbox({ config: { sandbox_workspace_write: table } }: CodexState) {
  return {
    type: 'workspaceWrite',
    writableRoots: table?.writable_roots ?? [],
    networkAccess: table?.network_access ?? false,
    excludeTmpdirEnvVar: table?.exclude_tmpdir_env_var ?? false,
    excludeSlashTmp: table?.exclude_slash_tmp ?? false,
  };
}

export function permissionsFor(state: CodexState, mode: string): object {
  if (mode === state.configured?.mode) return state.configured.permissions;
  if (mode === 'full-access') return { sandboxPolicy: { type: 'dangerFullAccess' }, approvalPolicy: 'never' };
  const approval = {
    approvalPolicy: approvalPolicyOf(state),
    approvalsReviewer: mode === 'auto-review' ? 'auto_review' : 'user',
  };
  if (mode.startsWith(PROFILE)) return { ...approval, permissions: mode.slice(PROFILE.length) };
  // Codex's own plan mode blocks nothing, so ours adds the read-only sandbox.
  return { ...approval, sandboxPolicy: mode.startsWith('auto') ? workspaceSandbox(state) : { type: 'readOnly' } };
}
