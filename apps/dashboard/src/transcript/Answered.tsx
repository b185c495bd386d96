import { type AskEntry, askTitle, headline } from '@acphub/client';
import { CircleSlash, ShieldCheck, ShieldX } from 'lucide-react';

function verdictOf({ ask, closed }: AskEntry): { verb: string; detail?: string; granted: boolean } {
  const answer = closed?.answer;
  if (answer?.action === 'accept')
    return { verb: 'answered', detail: Object.values(answer.content).flat().join(', '), granted: true };
  if (answer?.action !== 'select' || ask.kind !== 'permission') return { verb: 'skipped', granted: false };
  const option = ask.options.find(({ optionId }) => optionId === answer.optionId);
  const granted = option?.kind.startsWith('allow') ?? false;
  return {
    verb: granted ? 'approved' : 'rejected',
    detail: answer.message ?? (option?.kind.endsWith('always') ? option.name : undefined),
    granted,
  };
}

/** Who decided what. */
export function Answered({ entry }: { entry: AskEntry }) {
  const { ask, closed } = entry;
  const subject = ask.kind === 'permission' && ask.planId ? 'the plan' : headline(askTitle(ask), 120);
  if (!closed?.answer) {
    return (
      <p className="answered">
        <CircleSlash />
        <span>Closed without an answer: {subject}</span>
      </p>
    );
  }
  const { verb, detail, granted } = verdictOf(entry);
  return (
    <p className="answered" data-granted={granted}>
      {granted ? <ShieldCheck /> : <ShieldX />}
      <span>
        <strong>{closed.by?.name ?? 'Someone'}</strong> {verb} {subject}
        {detail && <strong> · {detail}</strong>}
      </span>
    </p>
  );
}
