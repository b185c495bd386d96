import type { Answer, acp } from '@acphub/client';
import type { ReactNode } from 'react';
import { useAction } from '../hub/use-action.ts';

interface Props {
  options: acp.PermissionOption[];
  answer(answer: Answer): Promise<unknown>;
  children?: ReactNode;
}

/** The agent's own options, in its own words. Only "allow once" is highlighted, as it grants the least. */
export function Choices({ options, answer, children }: Props) {
  const { run, blocked } = useAction({ contested: true });
  return (
    <div className="actions">
      {options.map(({ optionId, name, kind }) => (
        <button
          key={optionId}
          type="button"
          className={kind === 'allow_once' ? 'button primary' : 'button'}
          data-lasting={kind.endsWith('always') || undefined}
          disabled={blocked}
          onClick={() => run(() => answer({ action: 'select', optionId }))}
        >
          {name}
        </button>
      ))}
      {children}
    </div>
  );
}

export const AwaitingApprover = () => <p className="muted">Waiting for someone who may answer.</p>;
