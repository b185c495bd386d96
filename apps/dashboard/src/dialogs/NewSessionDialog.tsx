import { useId, useState } from 'react';
import { useLocation } from 'wouter';
import { agentName, projectOf, sessionPath } from '../format.ts';
import { useHub, useQuery, useSessions } from '../hub/context.ts';
import { type Closable, Dialog } from '../ui/Dialog.tsx';
import { Choice, Form, Labelled, textField } from '../ui/Form.tsx';
import { WorkerPicker } from './WorkerPicker.tsx';

export function NewSessionDialog({
  agent: wanted,
  onImport,
  onClose,
}: Closable & { agent?: string; onImport(): void }) {
  const { client } = useHub();
  const [, navigate] = useLocation();
  const [worker, setWorker] = useState('');
  const agents = useQuery('_acphub/agents', {}).result?.agents ?? [];
  const workers = useQuery('_acphub/workers', {}).result?.workers ?? [];
  const offered = workers.flatMap(({ name, folders }) => (!worker || name === worker ? folders : []));
  const folders = [...new Set([...(useSessions() ?? []).map(projectOf), ...offered])];
  const [lastUsed] = useState(folders[0]);
  const folderList = useId();

  async function create(fields: FormData) {
    const acphub = {
      agent: textField(fields, 'agent') || wanted,
      worktree: fields.has('worktree'),
      worker: worker || undefined,
    };
    const { sessionId } = await client.request('session/new', { cwd: textField(fields, 'cwd'), _meta: { acphub } });
    onClose();
    navigate(sessionPath(sessionId));
  }

  return (
    <Dialog title="New session" onClose={onClose}>
      <Form submit="Start" pending="Starting the agent…" onSubmit={create} onCancel={onClose}>
        <fieldset className="choices tiles">
          <legend>Agent</legend>
          {agents.map(({ name, installed, isDefault }) => (
            <Choice
              key={name}
              label={agentName(name)}
              hint={installed ? undefined : 'Not installed'}
              name="agent"
              value={name}
              disabled={!installed}
              defaultChecked={wanted ? name === wanted : isDefault}
            />
          ))}
        </fieldset>
        <WorkerPicker workers={workers} value={worker} onChange={setWorker} />
        <Labelled label="Folder" hint="A full path on the machine that runs the agent. Mode and model come next.">
          {(id) => (
            <input
              id={id}
              name="cwd"
              list={folderList}
              defaultValue={lastUsed}
              placeholder="/path/to/project"
              pattern="/.*"
              title="A path that starts with /"
              autoComplete="off"
              autoCapitalize="off"
              spellCheck={false}
              required
              data-autofocus
            />
          )}
        </Labelled>
        <datalist id={folderList}>
          {folders.map((folder) => (
            <option key={folder} value={folder} />
          ))}
        </datalist>
        <label className="check">
          <input type="checkbox" name="worktree" />
          Work on a branch of its own, in a git worktree
        </label>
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
