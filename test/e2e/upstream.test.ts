// Fails when an upgrade of an agent changes a shape that a driver relies on.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { codexDriver } from '../../packages/agents/src/codex/driver.ts';
import { testModules } from '../kit/binaries.mjs';
import { TestHub } from '../kit/hub.ts';
import { addCodex, PIXEL } from '../kit/real-agents.ts';
import { play, recordingsOf } from '../kit/recordings.ts';
import { repository } from '../kit/scratch.ts';

const source = (path) => JSON.stringify(join(repository, 'packages/agents/src', path));

/** `Lacks<Ours, Theirs>` is the names of the fields that we read and they do not have, and `None` accepts only never. */
const TYPE_TOOLS = `
type Keys<T> = T extends unknown ? keyof T : never;
type Lacks<Ours, Theirs> = [Theirs] extends [never] ? 'everything' : Exclude<Keys<Ours>, Keys<Theirs>>;
type LacksBy<Tag extends string, Ours, Theirs> = Ours extends Record<Tag, infer Name> ? Lacks<Ours, Extract<Theirs, Record<Tag, Name>>> : never;
type None<Missing extends never> = Missing;
`;

async function typeErrors(folder, program) {
  writeFileSync(join(folder, 'check.ts'), TYPE_TOOLS + program);
  const compilerOptions = { typeRoots: [join(repository, 'node_modules/@types')], verbatimModuleSyntax: false };
  writeFileSync(
    join(folder, 'tsconfig.json'),
    JSON.stringify({ extends: join(repository, 'tsconfig.json'), compilerOptions, include: ['check.ts'] }),
  );
  return (await execa(join(repository, 'node_modules/.bin/tsc'), ['-p', folder], { reject: false })).stdout;
}

async function generate(kind) {
  const hub = new TestHub();
  await addCodex(hub);
  await execa('codex', ['app-server', `generate-${kind}`, '--experimental', '--out', hub.cwd], {
    env: hub.env,
    extendEnv: false,
  });
  return hub.cwd;
}

test("every message and field that the Codex driver reads is in Codex's own generated types", async () => {
  const program = `
    import type * as Ours from ${source('codex/wire.ts')};
    import type { ServerNotification, ServerRequest, v2 } from './index.ts';
    type ParamsLack<Mine, Theirs> = Mine extends { method: infer Name; params: infer Params }
      ? Name extends unknown ? Lacks<Params, Extract<Theirs, { method: Name; params: unknown }>['params']> : never : never;
    export type Checks = [
      None<ParamsLack<Ours.Notification, ServerNotification>>,
      None<ParamsLack<Ours.ServerRequest, ServerRequest>>,
      None<Exclude<LacksBy<'type', Ours.Item, v2.ThreadItem>, 'status'>>,
      None<Lacks<Ours.Model, v2.Model> | Lacks<Ours.Skill, v2.SkillMetadata> | Lacks<Ours.ThreadOpened, v2.ThreadStartResponse>>,
      None<Lacks<Ours.CodexTurn, v2.Turn> | Lacks<Ours.TurnError, v2.TurnError> | Lacks<Ours.TokenCounts, v2.TokenUsageBreakdown>>,
      None<Exclude<v2.TurnStatus, Ours.CodexTurn['status']> | Exclude<v2.TurnPlanStepStatus, 'pending' | 'inProgress' | 'completed'>>,
    ];
    export const change = (theirs: v2.FileUpdateChange): Ours.FileChange => theirs;
    // @ts-expect-error: the check can fail
    export type Control = None<Lacks<{ invented: 1 }, v2.Turn>>;`;
  expect(await typeErrors(await generate('ts'), program)).toBe('');
});

test("every request that the Codex driver sends meets Codex's own generated schema", async () => {
  const schema = JSON.parse(readFileSync(join(await generate('json-schema'), 'ClientRequest.json'), 'utf8'));
  const validate = new Ajv({ strict: false, validateFormats: false }).compile(schema);
  const sent = recordingsOf('codex').flatMap((name) => play(codexDriver, 'codex', name).sent);
  for (const memory of [{ conversationId: 'a' }, { conversationId: 'a', fork: 1 }])
    sent.push(...play(codexDriver, 'codex', 'model-list', { memory }).sent);
  for (const text of ['/compact', '/review', '/review-branch main', '/review-commit abc', 'Look']) {
    const rig = play(codexDriver, 'codex', 'text-reasoning');
    for (const value of ['plan', 'auto', 'full-access']) rig.command({ type: 'configure', optionId: 'mode', value });
    rig.command({ type: 'prompt', content: [{ type: 'text', text }, PIXEL] });
    sent.push(...rig.sent);
  }
  const requests = sent.filter(
    ({ id, method, params }) => id !== undefined && method && !(method.startsWith('turn/') && !params.threadId),
  );
  expect(new Set(requests.map(({ method }) => method)).size).toBeGreaterThan(12);
  expect(requests.filter((request) => !validate(request))).toEqual([]);
});

test("every frame, field and tool that the Claude driver relies on is in Claude's own published types", async () => {
  const version = (name) => JSON.parse(readFileSync(join(testModules, '@anthropic-ai', name, 'package.json'), 'utf8'));
  expect(version('claude-agent-sdk').claudeCodeVersion).toBe(version('claude-code').version);
  const program = `
    import type * as Ours from ${source('claude/wire.ts')};
    import type * as Sdk from ${JSON.stringify(join(testModules, '@anthropic-ai/claude-agent-sdk/sdk.js'))};
    import type * as Tools from ${JSON.stringify(join(testModules, '@anthropic-ai/claude-code/sdk-tools.js'))};
    type Control = Sdk.SDKControlRequest['request'];
    // These are on the wire but not in the types; the end-to-end suite and the recordings cover them.
    type Unpublished = 'is_api_error_message' | 'abandoned_blocks' | 'local_command';
    export type Checks = [
      None<Exclude<Lacks<Ours.AssistantFrame, Sdk.SDKAssistantMessage> | Lacks<Ours.StreamFrame, Sdk.SDKPartialAssistantMessage>, Unpublished>>,
      None<Exclude<Lacks<Ours.ResultFrame, Sdk.SDKResultMessage> | Lacks<Ours.UserFrame, Sdk.SDKUserMessage>, Unpublished>>,
      None<LacksBy<'subtype', Exclude<Ours.SystemFrame, { subtype: 'model_fallback' }>, Sdk.SDKMessage>>,
      None<LacksBy<'subtype', Ours.ControlRequestFrame['request'], Control>>,
      None<LacksBy<'subtype',
        | { subtype: 'initialize'; forwardSubagentText: 1 } | { subtype: 'set_permission_mode'; mode: 1 } | { subtype: 'set_model'; model: 1 }
        | { subtype: 'apply_flag_settings'; settings: 1 } | { subtype: 'mcp_set_servers'; servers: 1 } | { subtype: 'get_settings' }
        | { subtype: 'interrupt'; cancel_queued: 1 }, Control>>,
      None<LacksBy<'type', Ours.PermissionUpdate, Sdk.PermissionUpdate> | Lacks<Ours.Model, Sdk.ModelInfo> | Lacks<Ours.SlashCommand, Sdk.SlashCommand>>,
      None<Exclude<Sdk.PermissionMode, 'default' | 'acceptEdits' | 'plan' | 'auto' | 'dontAsk' | 'bypassPermissions'>>,
      Tools.TaskCreateInput['subject' | 'activeForm' | 'metadata'], Tools.TaskCreateOutput['task']['id' | 'subject'],
      Tools.TaskUpdateInput['taskId' | 'subject' | 'activeForm' | 'status'], Tools.TaskUpdateOutput['success' | 'taskId' | 'updatedFields' | 'statusChange'],
      Tools.TaskListOutput['tasks'][number]['id' | 'subject' | 'status'], Tools.TaskGetOutput['task'], Tools.TodoWriteOutput['newTodos'],
      Tools.BashInput['command'], Tools.FileEditInput['file_path' | 'old_string' | 'new_string'], Tools.FileReadInput['file_path' | 'offset'],
      Tools.FileWriteOutput['filePath' | 'content' | 'originalFile'], Tools.AskUserQuestionInput['questions'][0]['question' | 'header' | 'options' | 'multiSelect'],
    ];
    // @ts-expect-error: the check can fail
    export type Fails = None<LacksBy<'subtype', { subtype: 'invented' }, Control>>;`;
  expect(await typeErrors(new TestHub().cwd, program)).toBe('');
});
