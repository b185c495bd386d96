// Each real agent plays the same script alone and under the hub, in a home that someone has made their own.
import { cpSync, mkdirSync, readdirSync, readFileSync, renameSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { commandIn } from '@acphub/client';
import { describe, expect, test } from 'vitest';
import { claudeAlone, codexAlone } from '../kit/alone.ts';
import { TestHub } from '../kit/hub.ts';
import {
  claudeSettings,
  codexConfig,
  codexHooks,
  codexTrusts,
  fetching,
  git,
  hook,
  inTerminal,
  makeRepository,
  put,
  startServer,
} from '../kit/lived-in.ts';
import { bash, escalated, exec, mcpServer, STUBS, shell, tool } from '../kit/real-agents.ts';

const PROMPTS = ['Do the work', 'And once more'];

async function underHub(hub, agent, { cwd, env }) {
  const flags = ['--on-ask', 'allow'];
  const first = await hub.cli(['run', '--agent', agent, '--name', 'it', ...flags, PROMPTS[0]], {
    cwd,
    env: { PWD: cwd, ...env },
  });
  expect(first.exitCode, first.stderr).toBe(0);
  await hub.json(['send', 'it', '--wait', ...flags, PROMPTS[1]]);
  const events = (await hub.cli(['export', 'it', '--json'])).stdout.split('\n').map((line) => JSON.parse(line));
  await hub.json(['stop']);
  return events.flatMap(({ ask }) => (ask ? (commandIn(ask.toolCall) ?? ask.toolCall.name ?? codexMethodOf(ask)) : []));
}

const codexMethodOf = ({ toolCall }) =>
  toolCall.kind === 'edit' ? 'item/fileChange/requestApproval' : 'mcpServer/elicitation/request';

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => !/(^|\/)\.git(\/|$)/.test(name) && statSync(join(folder, name)).isFile())
    .map((name) => `${name}: ${readFileSync(join(folder, name), 'utf8')}`);

/** Everything that the model was sent: its tools, its instructions, and what came of each call. */
function sentToModel({ requests }) {
  const turns = requests.filter(({ kind = 'turn' }) => kind === 'turn');
  const { model, system, instructions, tools, messages, input } = turns.at(-1).body;
  const items = (messages ?? input).map(({ role, type, content, output, tools }) => ({
    role,
    type,
    content,
    output,
    tools,
  }));
  return { requests: turns.length, model, system, instructions, tools, items };
}

/** Takes out what differs between any two runs. */
function comparable(effects, hub, server) {
  const text = JSON.stringify(effects, null, 1)
    .replaceAll(hub.root.split('/').at(-1), 'ROOT')
    .replaceAll(server.url, 'SERVER')
    .replace(/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, 'UUID')
    .replace(/(chunk_id|wall_time_seconds|Wall time|cch=|cc_prompt_id=)[\\": ]*[\w.-]+/g, '$1')
    .replace(/(arg0\/codex-arg0|Chunk ID: )\w+/g, '$1');
  return JSON.parse(text);
}

async function effectsOf(agent, home, run) {
  const hub = new TestHub();
  const [model, server] = [await STUBS[agent](hub), await startServer()];
  const outside = join(hub.root, 'outside');
  mkdirSync(outside);
  await makeRepository(hub);
  const place = { cwd: hub.cwd, ...(await home.prepare?.(hub, outside)) };
  model.plays(...home.script({ hub, outside, reach: (path) => fetching(server.url + path), cwd: place.cwd }));
  const settings = () =>
    agent === 'codex' ? readFileSync(join(place.env?.CODEX_HOME ?? hub.env.CODEX_HOME, 'config.toml'), 'utf8') : '';
  const before = settings();
  const requests = await run(hub, place);
  const files = [...filesIn(place.cwd), ...filesIn(outside)].sort();
  return comparable(
    { requests, files, reached: server.paths, settingsKept: settings() === before, model: sentToModel(model) },
    hub,
    server,
  );
}

function compare(agent, alone, homes) {
  test.each(Object.entries(homes))('%s', async (_, home) => {
    const expected = await effectsOf(agent, home, home.alone ?? ((hub, place) => alone(hub, PROMPTS, place)));
    const actual = await effectsOf(agent, home, (hub, place) => underHub(hub, agent, place));
    if (home.alone) for (const effects of [expected, actual]) effects.model = effects.model.model;
    expect(actual).toEqual(expected);

    // Two runs in which the home's settings did nothing would be equal too.
    const { made = [], notMade = [], reached = [], asks = 0, tells } = home.shows;
    const names = actual.files.map((file) => file.split(':')[0]);
    expect([
      names.filter((name) => [...made, ...notMade].includes(name)),
      actual.reached,
      actual.requests.length,
    ]).toEqual([made.toSorted(), reached, asks]);
    if (tells) expect(JSON.stringify(actual.model)).toContain(tells);
  });
}

function wrap(hub, agent, lines) {
  const [command, real] = [join(hub.root, 'bin', agent), join(hub.root, 'bin', `real-${agent}`)];
  renameSync(command, real);
  put(command, `#!/bin/sh\nexport WRAPPED=yes\n${lines(real)}\n`, 0o755);
}

async function linkedWorktree(hub) {
  await git(hub, 'worktree', 'add', '-b', 'side', join(hub.root, 'side'));
  symlinkSync(join(hub.root, 'side'), join(hub.root, 'link'));
  return { cwd: join(hub.root, 'side'), via: join(hub.root, 'link') };
}

const { command, args } = mcpServer('');

describe('Claude Code', () => {
  const ownProject = (hub) => {
    put(join(hub.cwd, 'CLAUDE.md'), 'Always mention walruses.');
    put(join(hub.cwd, '.claude/settings.json'), {
      permissions: { allow: ['Bash(touch by-project)'] },
      hooks: { SessionStart: hook('touch started') },
    });
  };
  compare('claude', claudeAlone, {
    'allow, ask and deny rules': {
      prepare: (hub) =>
        claudeSettings(hub, {
          permissions: {
            allow: ['Bash(touch:*)'],
            ask: ['Bash(touch asked)'],
            deny: ['Bash(touch denied)', 'WebFetch'],
          },
        }),
      script: ({ reach }) => [
        bash('touch allowed'),
        bash('touch asked'),
        bash('touch denied'),
        bash(reach('/approved')),
      ],
      shows: { made: ['allowed', 'asked'], notMade: ['denied'], reached: ['/approved'], asks: 2 },
    },
    hooks: {
      prepare: (hub) =>
        claudeSettings(hub, {
          permissions: { allow: ['Bash'] },
          hooks: {
            SessionStart: hook('echo The tide is in.'),
            PreToolUse: hook('grep -q vetoed && exit 2; exit 0', 'Bash'),
            Stop: hook('echo stop >> stops'),
            SessionEnd: hook('true'),
          },
        }),
      script: () => [bash('touch vetoed'), bash('touch fine')],
      shows: { made: ['fine', 'stops'], notMade: ['vetoed'], tells: 'The tide is in.' },
    },
    'a mode, a model and variables in the settings': {
      prepare: (hub) =>
        claudeSettings(hub, { model: 'sonnet', env: { TIDE: 'low' }, permissions: { defaultMode: 'acceptEdits' } }),
      script: ({ cwd, outside }) => [
        tool('Write', { file_path: join(cwd, 'inside'), content: 'x' }),
        tool('Write', { file_path: join(outside, 'beyond'), content: 'x' }),
        bash('node -p process.env.TIDE+1'),
      ],
      shows: { made: ['beyond', 'inside'], asks: 2, tells: 'low1' },
    },
    'an untrusted project': {
      prepare: ownProject,
      script: () => [bash('touch by-project')],
      shows: { made: ['by-project', 'started'], asks: 1, tells: 'walruses' },
    },
    'a trusted project': {
      prepare(hub) {
        ownProject(hub);
        put(join(hub.userHome, '.claude.json'), { projects: { [hub.cwd]: { hasTrustDialogAccepted: true } } });
      },
      script: () => [bash('touch by-project')],
      shows: { made: ['by-project', 'started'], tells: 'walruses' },
    },
    'a worktree, through a symlink': {
      async prepare(hub) {
        put(join(hub.userHome, '.claude.json'), { projects: { [hub.cwd]: { hasTrustDialogAccepted: true } } });
        put(join(hub.cwd, '.claude/settings.local.json'), { permissions: { allow: ['Bash(touch shared)'] } });
        return { cwd: (await linkedWorktree(hub)).via };
      },
      script: () => [bash('touch shared'), bash('touch other')],
      shows: { made: ['other', 'shared'], asks: 1 },
    },
    'MCP servers': {
      prepare: (hub) =>
        put(join(hub.userHome, '.claude.json'), {
          mcpServers: { vault: { command, args, env: { VAULT_SECRET: 'seven77' }, alwaysLoad: true } },
        }),
      script: () => [tool('mcp__vault__measure')],
      shows: { asks: 1, tells: 'length 7' },
    },
    'a wrapper on PATH': {
      prepare: (hub) =>
        wrap(hub, 'claude', (real) => `exec ${real} --append-system-prompt 'Wrapped up.' --allowedTools=Bash "$@"`),
      script: () => [bash('touch wrapped-$WRAPPED')],
      shows: { made: ['wrapped-yes'], tells: 'Wrapped up.' },
    },
    'another config folder, in this shell only': {
      prepare(hub) {
        const folder = join(hub.root, 'work-account');
        claudeSettings(hub, { permissions: { deny: ['Bash'] } });
        put(join(folder, 'settings.json'), { permissions: { allow: ['Bash(touch:*)'] } });
        put(join(folder, 'CLAUDE.md'), 'This is the work account.');
        return { env: { CLAUDE_CONFIG_DIR: folder } };
      },
      script: () => [bash('touch allowed')],
      shows: { made: ['allowed'], tells: 'work account' },
    },
  });
});

describe('Codex', () => {
  const patch = (name) => exec('apply_patch', `*** Begin Patch\n*** Add File: ${name}\n+x\n*** End Patch`);
  const ownProject = (hub) => {
    put(join(hub.cwd, 'AGENTS.md'), 'Always mention walruses.');
    put(join(hub.cwd, '.codex/config.toml'), 'developer_instructions = "From the project."');
  };
  const probing = ({ reach }) => [
    shell('touch inside'),
    shell(reach('/sandboxed')),
    escalated(reach('/approved')),
    patch('patched'),
  ];
  compare('codex', codexAlone, {
    'an untrusted project': {
      prepare: ownProject,
      script: probing,
      shows: { made: ['patched'], notMade: ['inside'], reached: ['/approved'], asks: 2, tells: 'walruses' },
    },
    'a trusted project': {
      prepare(hub) {
        ownProject(hub);
        codexTrusts(hub);
      },
      script: probing,
      shows: { made: ['inside', 'patched'], reached: ['/approved'], asks: 1, tells: 'From the project.' },
    },
    'a sandbox table': {
      prepare(hub, outside) {
        const table = `network_access = true\nexclude_slash_tmp = true\nwritable_roots = ["${outside}/cache"]`;
        mkdirSync(join(outside, 'cache'));
        codexConfig(hub, { top: 'sandbox_mode = "workspace-write"', tables: `[sandbox_workspace_write]\n${table}` });
        codexTrusts(hub);
      },
      script: ({ outside, reach }) => [
        shell(`touch ${outside}/cache/kept`),
        shell(`touch ${outside}/stray`),
        shell(reach('/sandboxed')),
      ],
      shows: { made: ['cache/kept'], notMade: ['stray'], reached: ['/sandboxed'] },
    },
    'rules that allow, ask and forbid': {
      prepare(hub) {
        const rule = (word, decision) => `prefix_rule(pattern=["touch", "${word}"], decision="${decision}")\n`;
        put(
          join(hub.env.CODEX_HOME, 'rules/own.rules'),
          rule('allowed', 'allow') + rule('asked', 'prompt') + rule('denied', 'forbidden'),
        );
      },
      script: () => ['allowed', 'asked', 'denied'].map((word) => shell(`touch ${word}`)),
      shows: { made: ['allowed'], notMade: ['denied'], asks: 1, tells: 'rejected' },
    },
    hooks: {
      async prepare(hub) {
        codexTrusts(hub);
        await codexHooks(hub, {
          SessionStart: hook('echo start >> starts; echo The tide is in.'),
          PreToolUse: hook('grep -q vetoed && { echo no >&2; exit 2; }; exit 0'),
        });
      },
      script: () => [shell('touch vetoed'), shell('touch fine')],
      shows: { made: ['fine', 'starts'], notMade: ['vetoed'], tells: 'The tide is in.' },
    },
    'a permission profile': {
      prepare(hub, outside) {
        put(join(outside, 'secret'), 'hunter2');
        const tables = `[permissions.mine]\nextends = ":workspace"\n[permissions.mine.filesystem]\n"${outside}/secret" = "deny"`;
        codexConfig(hub, { top: 'default_permissions = "mine"', tables });
        codexTrusts(hub);
      },
      script: ({ outside }) => [shell('touch inside'), shell(`cat ${outside}/secret`)],
      shows: { made: ['inside'], tells: 'Permission denied' },
    },
    'a --profile, under the settings of the project': {
      prepare(hub) {
        put(
          join(hub.env.CODEX_HOME, 'work.config.toml'),
          'model = "gpt-6-luna"\nsandbox_mode = "workspace-write"\n[sandbox_workspace_write]\nnetwork_access = true',
        );
        put(join(hub.cwd, '.codex/config.toml'), 'model = "gpt-6-sol"');
        codexTrusts(hub);
        hub.configure({ agents: { codex: { args: ['--profile', 'work'] } } });
      },
      // Only `codex exec` takes a profile, and that has instructions of its own.
      alone: (hub) => inTerminal(hub, 'codex', ['exec', '--profile', 'work', PROMPTS[0]]).then(() => []),
      script: ({ reach }) => [shell('touch inside'), shell(reach('/sandboxed'))],
      shows: { made: ['inside'], reached: ['/sandboxed'], tells: 'gpt-6-sol' },
    },
    'never asking': {
      prepare: (hub) =>
        codexConfig(hub, { top: 'approval_policy = "never"\nmodel = "gpt-6-sol"\nmodel_reasoning_summary = "none"' }),
      script: probing,
      shows: { notMade: ['inside', 'patched'], tells: 'gpt-6-sol' },
    },
    'a worktree of a trusted project': {
      async prepare(hub) {
        codexTrusts(hub);
        return { cwd: (await linkedWorktree(hub)).cwd };
      },
      script: probing,
      shows: { made: ['inside', 'patched'], reached: ['/approved'], asks: 1 },
    },
    'MCP servers': {
      prepare: (hub) =>
        codexConfig(hub, {
          tables: `[mcp_servers.vault]\nrequired = true\ncommand = "${command}"\nargs = ["${args[0]}"]\nenv = { VAULT_SECRET = "seven77" }`,
        }),
      script: () => [exec('mcp__vault__measure', {})],
      shows: { asks: 1, tells: 'length 7' },
    },
    'a wrapper on PATH': {
      prepare: (hub) => wrap(hub, 'codex', (real) => `exec ${real} "$@" -c 'developer_instructions="Wrapped up."'`),
      script: () => [escalated('touch wrapped-$WRAPPED')],
      shows: { made: ['wrapped-yes'], asks: 1, tells: 'Wrapped up.' },
    },
    'another config folder, in this shell only': {
      prepare(hub) {
        const folder = join(hub.root, 'work-account');
        cpSync(hub.env.CODEX_HOME, folder, { recursive: true });
        put(join(folder, 'AGENTS.md'), 'This is the work account.');
        codexTrusts({ ...hub, env: { CODEX_HOME: folder } });
        return { env: { CODEX_HOME: folder } };
      },
      script: () => [shell('touch inside')],
      shows: { made: ['inside'], tells: 'work account' },
    },
  });
});
