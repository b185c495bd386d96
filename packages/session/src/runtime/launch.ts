// Everything that has to be found out before a session's agent can start.
import { randomUUID } from 'node:crypto';
import { relative } from 'node:path';
import { type Profile, prepareProfile, projectAutomation, type Setup } from '@acphub/agents';
import { type PermissionAsk, type Remark, type SessionState, verbatimOutput } from '@acphub/protocol';
import { TRUST } from '../core/messages.ts';
import type { SessionEdges } from '../edges.ts';
import { findProfile } from '../settings.ts';
import { projectOf, type SessionSpec } from '../spec.ts';

export interface Launch {
  warnings: Remark[];
  /** The question that must be answered first, and how to remember a yes. */
  trust?: { ask: PermissionAsk; grant(): void };
  setup(state: SessionState): Setup;
}

/** The session's profile, over the session's environment. */
export async function profileOf({ environments, settings }: SessionEdges, spec: SessionSpec) {
  const profile = findProfile(settings(), spec.agent);
  // direnv allows a folder by its path, so it would refuse every new worktree.
  const { env: inherited, warnings } = await environments.resolve(spec.id, spec.env, projectOf(spec));
  return { profile: { ...profile, inherited }, warnings };
}

function trustQuestion({ marks }: SessionEdges, { needsTrust, cwd }: SessionSpec, profile: Profile): Launch['trust'] {
  const automation = needsTrust ? projectAutomation(profile, cwd) : undefined;
  if (!automation || marks.has('trusted', automation.project)) return undefined;
  const { project, files } = automation;
  const id = `trust-${randomUUID()}`;
  const text = `${profile.name} would run the project's own hooks, MCP servers or helper commands, as you. They are in:\n${files.map((file) => relative(cwd, file)).join('\n')}`;
  const ask: PermissionAsk = {
    kind: 'permission',
    id,
    toolCall: { toolCallId: id, title: `Trust ${project}?`, kind: 'other', content: [verbatimOutput(text)] },
    options: [
      { optionId: TRUST, name: 'Trust this project', kind: 'allow_once' },
      { optionId: 'reject', name: 'Do not start', kind: 'reject_once' },
    ],
  };
  return { ask, grant: () => marks.add('trusted', project) };
}

export async function prepareLaunch(edges: SessionEdges, spec: SessionSpec): Promise<Launch> {
  const { cwd, additionalDirectories, mcpServers } = spec;
  const { profile: configured, warnings } = await profileOf(edges, spec);
  const profile = await prepareProfile(configured);
  const place = { cwd, additionalDirectories, mcpServers, privatePaths: edges.privatePaths };
  return {
    warnings,
    trust: trustQuestion(edges, spec, profile),
    setup: ({ memory, options, usage, warned }) => ({
      launchId: randomUUID().slice(-12),
      profile,
      ...place,
      memory,
      options,
      warned,
      spent: usage?.cost?.amount,
    }),
  };
}
