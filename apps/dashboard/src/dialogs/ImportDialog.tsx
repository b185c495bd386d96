import type { Conversation } from '@acphub/client';
import { useState } from 'react';
import { agentName, baseName, moment, sessionPath } from '../format.ts';
import { navigate } from '../history.ts';
import { useHub } from '../hub/context.ts';
import { useAction } from '../hub/use-action.ts';
import { useQuery } from '../hub/use-query.ts';
import { type Closable, Dialog } from '../ui/Dialog.tsx';
import { Problem } from '../ui/Form.tsx';
import { WorkerPicker } from './WorkerPicker.tsx';

export function ImportDialog({ onClose }: Closable) {
  const { client } = useHub();
  const [worker, setWorker] = useState('');
  const workers = useQuery('_acphub/workers', {}).result?.workers ?? [];
  const { result: listed, error, stale } = useQuery('_acphub/imports/list', { worker: worker || undefined });
  const result = stale ? undefined : listed;
  const adoption = useAction({ inline: true });

  async function adopt({ agent, nativeId, worker }: Conversation) {
    const { sessionId } = await client.request('_acphub/imports/adopt', { agent, nativeId, worker });
    navigate(sessionPath(sessionId));
  }

  return (
    <Dialog title="Import a conversation" onClose={onClose}>
      <p className="muted">Conversations that your agents had outside the hub. Choose one to carry on with it here.</p>
      <WorkerPicker none="All" workers={workers} value={worker} onChange={setWorker} />
      <Problem>{adoption.error ?? error}</Problem>
      {result?.problems.map((problem) => (
        <Problem key={problem}>{problem}</Problem>
      ))}
      <div className="results">
        {result?.conversations.map((each) => (
          <button
            key={`${each.worker} ${each.agent} ${each.nativeId}`}
            type="button"
            disabled={adoption.blocked}
            onClick={() => adoption.run(() => adopt(each))}
          >
            <strong className="clip">{each.title}</strong>
            <small>
              {[
                agentName(each.agent),
                baseName(each.cwd),
                each.folderGone && 'its folder is gone',
                each.worker,
                moment(each.updatedAt),
              ]
                .filter(Boolean)
                .join(' · ')}
            </small>
          </button>
        ))}
        {!result?.conversations.length && !error && (
          <p className="nothing">{result ? 'There is nothing to import.' : 'Looking…'}</p>
        )}
      </div>
    </Dialog>
  );
}
