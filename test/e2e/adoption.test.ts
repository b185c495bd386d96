// The real agents, through a restart and through a SIGKILL of the hub, as an editor sees it.
import { existsSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { EVERYTHING, spawnEditor } from '../kit/acp-client.ts';
import { claudeSettings } from '../kit/lived-in.ts';
import { bash, escalated, exec, lastRequest, realSession, shell, tool } from '../kit/real-agents.ts';
import { gate } from '../kit/waiting.ts';

const WORDS = Array.from({ length: 200 }, (_, index) => `${index} `.padStart(4, '0'));

const AGENTS = {
  claude: {
    say: (text) => text,
    run: bash,
    runAsking: bash,
    stream: (until) => ({ content: [WORDS.join('')], chunkSize: 4, chunkDelayMs: 5, until }),
    delegate: tool('Agent', {
      description: 'Scout',
      prompt: 'Look.',
      subagent_type: 'general-purpose',
      run_in_background: false,
    }),
    // Its hook reads the pipe.
    addTask: () => tool('TaskCreate', { subject: 'Parse', description: 'Parse' }),
    prepare: (hub) =>
      claudeSettings(hub, {
        permissions: { allow: ['Bash(cat:*)'] },
        hooks: { TaskCreated: [{ hooks: [{ type: 'command', command: `cat ${hub.cwd}/pipe > /dev/null` }] }] },
      }),
  },
  codex: {
    say: (text) => [{ text }],
    run: shell,
    runAsking: escalated,
    stream: (until) => [{ text: WORDS, chunkDelayMs: 5, until }],
    delegate: [{ call: 'spawn_agent', namespace: 'collaboration', args: { task_name: 'scout', message: 'Look' } }],
    // Codex's list has no call that waits, so the script that sets it does.
    addTask() {
      const [wait, plan] = [
        shell('cat pipe'),
        exec('update_plan', { plan: [{ step: 'Parse', status: 'pending' }] }),
      ].flat();
      return [{ custom: 'exec', input: `${wait.input};${plan.input}` }];
    },
  },
};

const WAYS = { restart: (hub) => hub.json(['restart']), SIGKILL: (hub) => hub.crash() };

describe.each(Object.keys(AGENTS))('%s', (name) => {
  const { say, run, runAsking, stream, delegate, addTask, prepare } = AGENTS[name];

  test.each(Object.keys(WAYS))(
    'a command, a permission, an answer, a task call, a subagent and a steer survive %s',
    async (way) => {
      const { hub, model, a, id } = await realSession(name, { prepare });
      a.close();
      const editor = await spawnEditor(hub, { capabilities: EVERYTHING });
      await editor.load(id);
      const pipe = join(hub.cwd, 'pipe');
      await execa('mkfifo', [pipe]);

      /** Runs a turn, and replaces the hub once `reached` has resolved. That gives what is to be done after. */
      async function turn(reached, ...replies) {
        model.plays(...replies);
        const response = editor.prompt(id, 'Go');
        const goOn = await reached();
        const { pid } = hub.running;
        await WAYS[way](hub);
        expect(hub.running.pid).not.toBe(pid);
        await goOn();
        expect(await response).toMatchObject({ stopReason: 'end_turn' });
      }
      const readingThePipe = async () => {
        const writer = await open(pipe, 'w');
        return () => writer.writeFile('through the pipe\n').then(() => writer.close());
      };

      await turn(readingThePipe, run('cat pipe'), say('Read. '));
      expect(editor.calls(id)).toMatchObject([{ status: 'completed' }]);
      expect(JSON.stringify(editor.calls(id)[0].content).match(/through the pipe/g)).toHaveLength(1);

      const asking = async () => {
        const ask = await editor.asks.next();
        return () => ask.choose('allow');
      };
      await turn(asking, runAsking('touch allowed'), say('Touched. '));
      expect([existsSync(join(hub.cwd, 'allowed')), editor.asks.all.length]).toEqual([true, 1]);

      const streamed = gate();
      await turn(() => editor.sees(WORDS[2]).then(() => streamed.open), stream(streamed.opened));

      await turn(readingThePipe, addTask(), say('Planned. '));
      expect(editor.plans(id)).toEqual([['pending Parse']]);
      expect(editor.text(undefined, id)).toBe(`Read. Touched. ${WORDS.join('')}Planned. `);

      const [asked, answered] = [gate(), gate()];
      model.subagent.push(() => asked.open() ?? answered.opened.then(() => say('Scouted.')));
      await turn(() => asked.opened.then(() => answered.open), delegate);
      const child = await editor.until(() =>
        editor.updates('subagent_update').find(({ state }) => state.state === 'idle'),
      );
      expect(editor.text(undefined, child.sessionId)).toBe('Scouted.');
      await editor.until(() => editor.calls(id).every(({ status }) => status === 'completed'));

      const steering = async () => {
        const goOn = await readingThePipe();
        await hub.json(['send', id, 'Mind the gap', '--steer']);
        return goOn;
      };
      await turn(steering, run('cat pipe'));
      expect(lastRequest(model).match(/Mind the gap/g)).toHaveLength(1);
    },
  );
});
