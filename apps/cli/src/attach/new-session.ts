import { LOCAL, progressText } from '@acphub/client';
import { oneLine } from '../terminal/output.ts';
import { typedFolder } from '../typed-folder.ts';
import { type Draft, draftFrame, draftOf, EMPTY, edit, lineOf } from './draft.ts';
import { clipped, marked, rule } from './text.ts';
import { type App, clamp, type View } from './view.ts';

type Field = { label: string } & ({ draft: Draft } | { values: string[]; index: number });

const LABEL_WIDTH = 10;
const KEY_STEPS: Record<string, number> = { up: -1, 'shift-tab': -1, down: 1, tab: 1 };

const textOf = (field: Field) => ('draft' in field ? lineOf(field.draft).trim() : (field.values[field.index] ?? ''));

/** A form for a new session. It is there at once, so that keys that are typed ahead land in it. */
export function newSessionForm(app: App, folder: string): View {
  const { client } = app;
  const name = { label: 'Name', draft: EMPTY };
  const cwd = { label: 'Folder', draft: draftOf(folder) };
  const agent = { label: 'Agent', values: [] as string[], index: 0 };
  const worktree = { label: 'Worktree', values: ['no', 'yes'], index: 0 };
  const machine = { label: 'Machine', values: [] as string[], index: 0 };
  const fields: Field[] = [name, cwd, agent, worktree];
  let [index, starting] = [0, false];

  app.attempt(
    Promise.all([client.request('_acphub/agents', {}), client.request('_acphub/workers', {})]).then(
      ([{ agents }, { workers }]) => {
        agent.values = agents
          .filter(({ installed }) => installed)
          .sort((a, b) => Number(b.isDefault) - Number(a.isDefault))
          .map((each) => each.name);
        machine.values = workers.flatMap((each) => (each.state === 'ready' && !each.draining ? each.name : []));
        if (machine.values.some((each) => each !== LOCAL)) fields.push(machine);
      },
    ),
  );

  async function start() {
    starting = true;
    client.progress.set(undefined);
    const stop = client.progress.subscribe(app.redraw);
    try {
      const { id } = await client.create({
        cwd: typedFolder(textOf(cwd)),
        name: textOf(name) || undefined,
        agent: textOf(agent) || undefined,
        worktree: textOf(worktree) === 'yes',
        worker: textOf(machine) || undefined,
      });
      await app.open(id);
    } finally {
      starting = false;
      stop();
    }
  }

  return {
    get hints() {
      const progress = client.progress.get();
      return starting
        ? [progress ? progressText(progress) : 'Starting…']
        : ['Enter starts', '↑↓ fields', '←→ choices', 'Esc closes'];
    },
    frame(width) {
      let column = 0;
      const rows = fields.map((field, at) => {
        const label = marked(field.label.padEnd(LABEL_WIDTH), at === index);
        if ('values' in field) return label + clipped(oneLine(`‹ ${textOf(field)} ›`), width - LABEL_WIDTH - 2);
        const { lines, cursor } = draftFrame(field.draft, label, width, 1);
        if (at === index) column = cursor.column;
        return lines.join('');
      });
      return {
        lines: [rule('New session', width), ...rows],
        cursor: column > 0 ? { row: index + 1, column } : undefined,
      };
    },
    press(input) {
      const [field, step] = [fields[index] as Field, KEY_STEPS[input.key ?? '']];
      if (starting) return;
      if (input.key === 'return') return start();
      if (step) index = clamp(index + step, fields.length);
      else if ('draft' in field) field.draft = edit(field.draft, input);
      else
        field.index = (field.index + field.values.length + (input.key === 'left' ? -1 : 1)) % field.values.length || 0;
    },
  };
}
