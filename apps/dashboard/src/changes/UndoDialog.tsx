import { counted, listed, skippedText, unexplainedText } from '@acphub/client';
import { useHub } from '../hub/context.ts';
import { useQuery } from '../hub/use-query.ts';
import { useSession } from '../session/context.ts';
import { type Closable, Dialog } from '../ui/Dialog.tsx';
import { Form, Problem } from '../ui/Form.tsx';
import { FileName } from './FileName.tsx';

const MAX_LISTED = 100;

/** Shows what an undo or a redo would do to the folder as it is now, and then does just that. */
export function UndoDialog({ turn, redo, onClose }: Closable & { turn: number; redo: boolean }) {
  const { client } = useHub();
  const params = { sessionId: useSession().id, turn, redo };
  const { result: plan, error, refresh } = useQuery('_acphub/undo', { ...params, preview: true });
  const verb = redo ? 'Redo' : 'Undo';

  async function confirm() {
    const done = await client.request('_acphub/undo', { ...params, confirm: plan?.token }).then(
      (result) => result.done,
      (refusal) => {
        refresh();
        throw refusal;
      },
    );
    if (done) onClose();
    else refresh();
  }

  return (
    <Dialog title={`${verb} turn ${turn}?`} onClose={onClose}>
      <Problem>{error}</Problem>
      {!plan && !error && <p className="muted">Looking at the folder…</p>}
      {plan && plan.conflicts.length > 0 && (
        <Problem>{`Later changes conflict with that in ${listed(plan.conflicts)}, so nothing can be done. Take those back first.`}</Problem>
      )}
      {plan?.conflicts.length === 0 && !error && (
        <Form submit={verb} onSubmit={confirm} onCancel={onClose}>
          <p>{`This changes ${counted(plan.files.length, 'file')}. Later edits are kept, and the agent is told with its next prompt.`}</p>
          <ul className="file-list">
            {plan.files.slice(0, MAX_LISTED).map((file) => (
              <li key={file.path}>
                <FileName file={file} />
              </li>
            ))}
            {plan.files.length > MAX_LISTED && (
              <li className="muted">{`and ${plan.files.length - MAX_LISTED} more`}</li>
            )}
          </ul>
          {plan.unexplained.length > 0 && <p className="remark">{unexplainedText(plan.unexplained)}</p>}
          {plan.skipped.length > 0 && (
            <p className="remark">{`These stay as they are: ${skippedText(plan.skipped)}.`}</p>
          )}
        </Form>
      )}
    </Dialog>
  );
}
