// Fails when an upgrade of an agent changes a shape that a driver relies on.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { codexDriver } from '../../packages/agents/src/codex/driver.ts';
import { MESSAGE_KINDS } from '../../packages/agents/src/message-kinds.ts';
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
  for (const text of ['/compact', '/review', '/review-branch main', '/review-commit abc', '/rename x', 'Look']) {
    const rig = play(codexDriver, 'codex', 'text-reasoning');
    for (const value of ['plan', 'auto', 'auto-review', 'full-access'])
      rig.command({ type: 'configure', optionId: 'mode', value });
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
    type Unpublished = 'is_api_error_message' | 'abandoned_blocks' | 'local_command' | 'stopped_by_permission_check';
    export type Checks = [
      None<Exclude<Lacks<Ours.AssistantFrame, Sdk.SDKAssistantMessage> | Lacks<Ours.StreamFrame, Sdk.SDKPartialAssistantMessage>, Unpublished>>,
      None<Exclude<Lacks<Ours.ResultFrame, Sdk.SDKResultMessage> | Lacks<Ours.UserFrame, Sdk.SDKUserMessage>, Unpublished>>,
      None<LacksBy<'subtype', Exclude<Ours.SystemFrame, { subtype: 'model_fallback' | 'session_title_changed' }>, Sdk.SDKMessage>>,
      None<LacksBy<'subtype', Ours.ControlRequestFrame['request'], Control>>,
      None<LacksBy<'subtype',
        | { subtype: 'initialize'; forwardSubagentText: 1 } | { subtype: 'set_permission_mode'; mode: 1 } | { subtype: 'set_model'; model: 1 }
        | { subtype: 'apply_flag_settings'; settings: 1 } | { subtype: 'mcp_set_servers'; servers: 1 } | { subtype: 'get_settings' }
        | { subtype: 'get_usage'; skip_behaviors: 1 } | { subtype: 'get_binary_version' | 'mcp_status' } | { subtype: 'interrupt'; cancel_queued: 1 }, Control>>,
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

describe('every kind of message is shown, used, or ignored for a reason', () => {
  const names = (table) =>
    Object.keys(MESSAGE_KINDS[table])
      .map((name) => JSON.stringify(name))
      .join(' | ');

  test("Codex's", async () => {
    const same = (theirs, table) =>
      `None<Exclude<${theirs}, ${names(table)}>>, None<Exclude<${names(table)}, ${theirs}>>,`;
    const program = `
      import type { ServerNotification, ServerRequest, v2 } from './index.ts';
      type Asking = Extract<ServerRequest, { method: \`item/\${string}/request\${string}\` | \`mcpServer/\${string}\` }>['params'];
      export type Checks = [
        ${same("ServerNotification['method']", 'codexNotifications')}
        ${same("ServerRequest['method']", 'codexRequests')}
        ${same("v2.ThreadItem['type']", 'codexItems')}
        ${same('Keys<Asking>', 'codexRequestFields')}
      ];`;
    expect(await typeErrors(await generate('ts'), program)).toBe('');
  });

  test("Claude's", async () => {
    const types = join(testModules, '@anthropic-ai/claude-agent-sdk/sdk');
    // The types do not say which way a control request goes, so those that go to Claude are named here.
    const toClaude =
      `interrupt initialize set_permission_mode set_model set_max_thinking_tokens rename_session set_color
      mcp_status get_context_usage get_session_cost list_models get_usage get_binary_version mcp_call file_suggestions
      rewind_files cancel_async_message read_file seed_read_state mcp_set_servers register_repo_root reload_plugins
      reload_skills reload_output_styles mcp_reconnect mcp_toggle set_has_subscribers stop_task background_tasks
      get_task_output apply_flag_settings get_settings get_hooks_listing update_settings list_permission_rules
      mcp_read_resource`.replace(/\s+/g, "' | '");
    const program = `
      import type * as Sdk from ${JSON.stringify(`${types}.js`)};
      type Stdout = ReturnType<Sdk.Transport['readMessages']> extends AsyncGenerator<infer Frame> ? Frame : never;
      type Kind<Frame> = Frame extends { type: 'system'; subtype: infer Name } ? Name : Frame extends { type: infer Name } ? Name : never;
      type Control = Sdk.SDKControlRequest['request'];
      type Fields = Keys<Extract<Control, { subtype: 'can_use_tool' | 'elicitation' }>>;
      export type Checks = [
        None<Exclude<Kind<Stdout>, ${names('claudeFrames')}>>,
        // These are on the wire but not in the types.
        None<Exclude<${names('claudeFrames')}, Kind<Stdout> | 'model_fallback' | 'command_lifecycle' | 'session_title_changed'>>,
        None<Exclude<Control['subtype'], ${names('claudeRequests')} | '${toClaude}'>>,
        None<Exclude<Fields, ${names('claudeRequestFields')}>>, None<Exclude<${names('claudeRequestFields')}, Fields>>,
      ];`;
    expect(await typeErrors(new TestHub().cwd, program)).toBe('');
  });

  test.each(Object.keys(MESSAGE_KINDS))('the driver names what %s says that it does not ignore', (table) => {
    const folder = join(repository, 'packages/agents/src', table.match(/^[a-z]+/)[0]);
    const code = readdirSync(folder)
      .flatMap((name) => (/wire|test/.test(name) ? [] : readFileSync(join(folder, name), 'utf8')))
      .join();
    const unread = Object.entries(MESSAGE_KINDS[table]).filter(
      ([kind, { ignored }]) => !ignored && !new RegExp(`\\b${kind}\\b`).test(code),
    );
    expect(unread).toEqual([]);
  });
});
