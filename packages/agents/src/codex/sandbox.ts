// Codex can be denied single files only through a permission profile, so the hub runs it under profiles of its own.
import type { Setup } from '../driver.ts';

/** The parts of Codex's configuration that decide its sandbox. */
export interface SandboxConfig {
  default_permissions?: string | null;
  sandbox_mode?: string | null;
  sandbox_workspace_write?: object | null;
  projects?: Record<string, { trust_level?: string } | undefined> | null;
}

export const GUARDED = { readOnly: 'acphub-read-only', workspace: 'acphub-workspace', configured: 'acphub-configured' };

/** The profile that Codex would choose by itself. Undefined if there is no sandbox, or no profile says the same. */
function ownChoice(config: SandboxConfig, { cwd, project }: Setup): string | undefined {
  const { default_permissions: named, sandbox_mode: mode, sandbox_workspace_write: tuned, projects } = config;
  if (named) return named === ':danger-full-access' ? undefined : named;
  const trusted = (projects?.[cwd] ?? projects?.[project])?.trust_level === 'trusted';
  if (mode ? mode === 'read-only' : !trusted) return ':read-only';
  return mode === 'danger-full-access' || tuned ? undefined : ':workspace';
}

/** Thread configuration that gives Codex the permissions that it would have anyway, less the hub's own files. */
export function guardedConfig(config: SandboxConfig, setup: Setup): Record<string, unknown> | undefined {
  const base = ownChoice(config, setup);
  if (!base) return undefined;
  const profile = (parent: string) => ({
    extends: parent,
    filesystem: Object.fromEntries([
      ...(parent === ':workspace' ? setup.additionalDirectories.map((folder) => [folder, 'write']) : []),
      ...setup.privatePaths.map((path) => [path, 'deny']),
    ]),
  });
  return {
    default_permissions: GUARDED.configured,
    [`permissions.${GUARDED.configured}`]: profile(base),
    [`permissions.${GUARDED.readOnly}`]: profile(':read-only'),
    [`permissions.${GUARDED.workspace}`]: profile(':workspace'),
  };
}
