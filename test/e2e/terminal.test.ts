import { describe, expect, test } from 'vitest';
import { EVERYTHING } from '../kit/acp-client.ts';
import { puppetHub, puppetSession } from '../kit/hub.ts';
import { begin, steps } from '../kit/puppets.ts';
import { openTerminal, tmuxPath } from '../kit/terminal.ts';

describe.skipIf(!tmuxPath)('in a terminal', () => {
  test("attach rejects with a message, Esc stops another's turn and holds the queue, and keys resume and retry", async () => {
    const { hub, a, id, agent } = await puppetSession();
    const turn = await begin(a, id, agent);
    const terminal = await openTerminal(hub, `acphub attach ${id}`, 80, 24);
    const answer = agent.ask();
    await terminal.shows(/2\. No/);
    await terminal.enter('2 not that');
    await terminal.shows(/owner: not that/);
    await terminal.press('Escape');
    expect([await answer, (await turn.response).stopReason]).toEqual(['no', 'cancelled']);
    await terminal.shows(/\(held\) owner: not that.*Ctrl-G resumes/s);
    await terminal.press('C-g');
    (await agent.prompts.next()).fail({ code: -32603, message: 'Broken' });
    await terminal.shows(/Ctrl-R retries/);
    await terminal.press('C-r');
    expect((await agent.prompts.next()).text).toContain('Go on');
  });

  test('share shows its link as a QR code, and says that it leads only to this machine', async () => {
    const { hub, id } = await puppetSession();
    const terminal = await openTerminal(hub, `acphub share ${id} --name phone`, 120, 50);
    await terminal.shows(/#token=.*([█▀▄ ]{30,}\n){15}.*this machine only/s);
    expect((await hub.cli(['share', id, '--name', 'script'])).stdout).toMatch(/^\S+$/);
  });

  test('attach prompts, pins the checklist, queues, answers, resizes, and leaves the agent running', async () => {
    const { hub, id, agent } = await puppetSession();
    const terminal = await openTerminal(hub, `acphub attach ${id}`, 80, 24);
    await terminal.shows(/New session · idle/);
    await terminal.enter('héllo 世界');
    const turn = await agent.prompts.next();
    expect(turn.text).toBe('héllo 世界');

    agent.update('plan', { entries: steps(...Array(30).fill('completed'), 'in_progress', 'pending') });
    agent.update('subagent_update', { sessionId: 'child', title: 'Scout' });
    agent.update('plan', { entries: steps('in_progress') }, 'child');
    agent.say(Array.from({ length: 100 }, (_, index) => `line ${index}\n`).join(''));
    agent.say('\u001b]2;hijacked\u0007\u001b[2Jlast words');
    await terminal.enter('later');
    const pinned =
      /last words\n── Checklist 30\/32 ─+\n.*\[>\] Step 31\n\[ \] Step 32\n↳ Scout 0\/1: Step 1\n── Queue 1 ─+\nowner: later\n── .* working .*\n>/s;
    await terminal.shows(pinned);
    expect((await terminal.tmux('display', '-p', '#{pane_title}')).stdout).not.toBe('hijacked');

    for (const [columns, rows, firstStep] of [
      [200, 50, 21],
      [80, 24, 28],
    ]) {
      await terminal.tmux('resize-window', '-x', String(columns), '-y', String(rows));
      await terminal.shows(new RegExp(`^── Checklist 30/32 ─{${columns - 19}}\\n\\[x\\] Step ${firstStep}$`, 'm'));
      await terminal.shows(pinned);
      expect((await terminal.screen()).match(/Checklist/g)).toHaveLength(1);
    }
    for (const line of [/line 85\n/, /line 70\n/]) {
      await terminal.press('PageUp');
      await terminal.shows(line);
    }

    await terminal.press('C-x');
    await terminal.shows(/─\n> later/);
    await hub.shows(id, ({ queued }) => queued === 0);
    await terminal.press('C-u');
    const answer = agent.ask('rm -rf build');
    await terminal.shows(/1\. Yes\n2\. No/);
    await terminal.enter('2');
    expect(await answer).toBe('no');
    await terminal.press('C-d');
    await terminal.shows(/Detached.*exited 0/s);
    expect(agent.turn).toBeDefined();
  });

  test('attach takes keys that arrive together one by one, and a paste as text', async () => {
    const { hub, id, agent } = await puppetSession();
    const terminal = await openTerminal(hub, `acphub attach ${id}`, 80, 24);
    await terminal.shows(/New session · idle/);
    await terminal.press(
      'wrong',
      'C-u',
      'one twoo',
      'BSpace',
      'M-Enter',
      'xthree',
      ...Array(6).fill('Left'),
      'DC',
      'Enter',
    );
    const turn = await agent.prompts.next();
    expect(turn.text).toBe('one two\nthree');
    turn.end();

    await terminal.tmux(
      'set-buffer',
      'first\n\tsecond\n\u0004',
      ';',
      'paste-buffer',
      '-p',
      ';',
      'send-keys',
      '!',
      'Enter',
    );
    expect((await agent.prompts.next()).text).toBe('first\n\tsecond\n!');
    await terminal.shows(/working/);
    await terminal.press('Escape');
    await terminal.shows(/\[cancelled\]/);
  });

  test('attach says when the link is lost, and shows the interrupted turn once it is back', async () => {
    const { hub, puppets, a, id, agent } = await puppetSession();
    await begin(a, id, agent);
    const terminal = await openTerminal(hub, `acphub attach ${id}`, 80, 24);
    await terminal.shows(/working/);
    await hub.killBoth();
    await terminal.shows(/link lost/);
    await terminal.enter('kept');
    await terminal.shows(/> kept *\nThe hub is away/);
    await hub.start();
    await terminal.shows(/\[interrupted\] The hub stopped unexpectedly/);

    for (const rows of ['1', '24']) await terminal.tmux('resize-window', '-y', rows);
    await terminal.press('🇩🇪', 'BSpace', 'Enter', 'C-d');
    expect((await (await puppets.next()).prompts.next()).text).toBe('kept');
    await terminal.shows(/exited 0/);
  });

  test.each([
    ['attach', (id) => `acphub attach ${id}`],
    ['a piped prompt', (id) => `echo go | acphub send ${id} --wait`],
  ])(
    'with %s, a number is a place in the list, words are no choice, and a secret is not shown',
    async (way, command) => {
      const { hub, a, id, agent } = await puppetSession();
      const terminal = await openTerminal(hub, command(id), 80, 24);
      await (way === 'attach' ? begin(a, id, agent) : agent.prompts.next());
      const properties = {
        cores: { type: 'string', enum: ['2', '4', '8'] },
        password: { type: 'string', _meta: { acphub: { secret: true } } },
      };
      const answer = agent.request('elicitation/create', {
        sessionId: 'native',
        mode: 'form',
        message: 'Well?',
        requestedSchema: { properties },
      });
      await terminal.shows(/3\. 8/);
      await terminal.enter('many');
      await terminal.shows(way === 'attach' ? /none of the choices/ : /none of the choices.*3\. 8\n>/s);
      await terminal.press('C-u');
      await terminal.enter('2');
      await terminal.shows(/password/);
      await terminal.tmux('send-keys', '-l', 'hunter2');
      if (way === 'attach') await terminal.shows(/> •{7}/);
      await terminal.press('Enter');
      expect(await answer).toEqual({ action: 'accept', content: { cores: '4', password: 'hunter2' } });
      expect(await terminal.screen()).not.toContain('hunter2');
      expect((await a.request('_acphub/state', { sessionId: id })).state.queue).toEqual([]);

      const typedAhead = agent.request('elicitation/create', {
        sessionId: 'native',
        mode: 'form',
        message: 'Again?',
        requestedSchema: { properties: { cores: properties.cores, count: { type: 'integer' } } },
      });
      await terminal.shows(/Again\?.*cores/s);
      await terminal.press('3', 'Enter', '1.5', 'Enter', 'C-u', '2', 'Enter');
      expect(await typedAhead).toEqual({ action: 'accept', content: { cores: '8', count: 2 } });
    },
  );

  test('what was typed for a request goes with it when someone else answers', async () => {
    const { hub, a, id, agent } = await puppetSession({ capabilities: EVERYTHING });
    const terminal = await openTerminal(hub, `acphub attach ${id}`, 80, 24);
    const requestedSchema = { properties: { password: { type: 'string', _meta: { acphub: { secret: true } } } } };
    agent.request('elicitation/create', { sessionId: 'native', mode: 'form', message: 'Well?', requestedSchema });
    agent.ask('make test');
    agent.ask('make deploy');
    await terminal.shows(/password/);
    await terminal.press('hunter2', 'C-s');
    await terminal.shows(/> •{7}/);
    (await a.asks.next()).answer({ action: 'decline' });
    await terminal.shows(/make test\n1\. Yes.*\n> *\n/s);
    await terminal.press('1');
    await terminal.shows(/> 1/);
    (await a.asks.next()).choose('no');
    await terminal.shows(/make deploy\n1\. Yes.*\n> *\n/s);
    expect(agent.prompts.all).toEqual([]);
  });

  test('run asks, takes nothing that was typed before as the answer, and NO_COLOR keeps it plain', async () => {
    const { hub, puppets } = await puppetHub();
    const terminal = await openTerminal(await hub.start(), 'NO_COLOR=1 acphub run go', 80, 24);
    const agent = await puppets.next();
    const turn = await agent.prompts.next();
    agent.update('plan', { entries: steps('in_progress') });
    await terminal.shows(/Step 1/);
    await terminal.press('2', 'Enter', '2');
    await terminal.shows(/^2\n.*2$/ms);
    const answer = agent.ask('make deploy');
    await terminal.shows(/make deploy\n {2}1\. Yes/);
    await terminal.enter('1');
    expect(await answer).toBe('yes');
    turn.end();
    await terminal.shows(/exited 0/);
    expect((await terminal.tmux('capture-pane', '-p', '-e')).stdout).not.toContain('\u001b');
  });
});
