import { LOCAL, machineOf, progressText, projectOf } from '@acphub/client';
import { useRef } from 'react';
import { agentName, sessionPath } from '../format.ts';
import { navigate } from '../history.ts';
import { useHub, useObservable, useSessions } from '../hub/context.ts';
import { useQuery } from '../hub/use-query.ts';
import { type Closable, Dialog } from '../ui/Dialog.tsx';
import { Choice, Form, Labelled, Problem, textField, VERBATIM } from '../ui/Form.tsx';
import { FolderField } from './FolderField.tsx';
import { useNewSessionForm } from './use-new-session-form.ts';
import { WorkerPicker } from './WorkerPicker.tsx';

export function NewSessionDialog({
  agent: wanted,
  onImport,
  onClose,
}: Closable & { agent?: string; onImport(): void }) {
  const { client } = useHub();
  const sessions = useSessions() ?? [];
  const projectsOn = (machine: string) =>
    sessions.filter((each) => (each.worktree?.away?.from ?? machineOf(each)) === machine).map(projectOf);
  const show = (sessionId: string) => navigate(sessionPath(sessionId));
  const { form, fill, text, submit, discard } = useNewSessionForm(wanted, projectsOn(LOCAL)[0] ?? '', show);
  const { sends, worktree } = form;
  const found = useQuery('_acphub/agents', {});
  const agents = found.result?.agents ?? [];
  const machines = useQuery('_acphub/workers', {}).result;
  const workers = machines?.workers ?? [];
  // A draft may name a machine that has since been removed.
  const worker = machines && !workers.some(({ name }) => name === form.worker) ? '' : form.worker;
  const chosen = workers.find(({ name }) => name === worker);
  const hasLocal = workers[0]?.name === LOCAL;
  const sendsRepository = hasLocal && chosen !== undefined && sends;
  const progress = useObservable(client.progress);
  const offered = workers.flatMap(({ name, folders }) =>
    !sendsRepository && name === (worker || (!hasLocal && name)) ? folders : [],
  );
  const machine = sendsRepository ? LOCAL : worker || (hasLocal || workers.length === 0 ? LOCAL : undefined);
  const projects = machine ? projectsOn(machine) : sessions.map(projectOf);
  const folders = [...new Set([...projects, ...offered])];
  const cancelled = useRef(false);
  function cancel() {
    cancelled.current = true;
    onClose();
  }

  async function create(fields: FormData) {
    const acphub = {
      agent: textField(fields, 'agent') || form.agent || undefined,
      worktree,
      name: textField(fields, 'name') || undefined,
      base: textField(fields, 'base') || undefined,
      branch: textField(fields, 'branch') || undefined,
      worker: worker || undefined,
      inPlace: !sendsRepository,
    };
    client.progress.set(undefined);
    const { sessionId } = await submit(() =>
      client.request('session/new', { cwd: textField(fields, 'cwd'), _meta: { acphub } }),
    );
    if (cancelled.current) return client.request('session/delete', { sessionId });
    show(sessionId);
  }

  return (
    <Dialog title="New session" onClose={cancel}>
      <Form
        submit="Start"
        pending={sendsRepository && progress ? progressText(progress) : 'Starting the agent…'}
        onSubmit={create}
        onCancel={() => {
          discard();
          cancel();
        }}
      >
        <fieldset className="choices tiles">
          <legend>Agent</legend>
          {agents
            .map((agent) => ({ ...agent, installed: chosen?.agents.includes(agent.name) ?? agent.installed }))
            .map(({ name, installed, isDefault }) => (
              <Choice
                key={name}
                label={agentName(name)}
                hint={installed ? undefined : 'Not installed'}
                name="agent"
                value={name}
                disabled={!installed}
                checked={form.agent ? name === form.agent : isDefault}
                onChange={() => fill({ agent: name })}
              />
            ))}
        </fieldset>
        {found.error && (
          <div className="stack">
            <Problem>{found.error}</Problem>
            <button type="button" className="button" onClick={found.refresh}>
              Look again
            </button>
          </div>
        )}
        <WorkerPicker workers={workers} value={worker} onChange={(worker) => fill({ worker })} />
        {hasLocal && chosen && (
          <label className="check">
            <input type="checkbox" checked={sends} onChange={({ target }) => fill({ sends: target.checked })} />
            Send a repository along from the hub's machine
          </label>
        )}
        <FolderField
          worker={sendsRepository ? undefined : worker || undefined}
          recent={folders}
          path={form.cwd}
          onChange={(cwd) => fill({ cwd })}
          hint={`A full path on ${sendsRepository ? "the hub's machine" : 'the machine that runs the agent'}. Mode and model come next.`}
        />
        <Labelled label="Name (optional)">{(id) => <input id={id} {...text('name')} autoComplete="off" />}</Labelled>
        <label className="check">
          <input type="checkbox" checked={worktree} onChange={({ target }) => fill({ worktree: target.checked })} />
          {sendsRepository
            ? 'Begin from a commit, and send no uncommitted files'
            : 'Work on a branch of its own, in a git worktree'}
        </label>
        {worktree && (
          <div className="choices tiles">
            <Labelled label="Begin from">
              {(id) => <input id={id} {...text('base')} placeholder="The current branch" {...VERBATIM} />}
            </Labelled>
            <Labelled label="New branch">
              {(id) => <input id={id} {...text('branch')} placeholder="After the name" {...VERBATIM} />}
            </Labelled>
          </div>
        )}
      </Form>
      <footer className="muted">
        Began it in a terminal?{' '}
        <button type="button" className="link" onClick={onImport}>
          Import a conversation
        </button>
      </footer>
    </Dialog>
  );
}
