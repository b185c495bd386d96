import { atLeast, type SessionSummary } from '@acphub/client';
import { Sparkles } from 'lucide-react';
import { agentName } from '../format.ts';
import { useHub } from '../hub/context.ts';
import { Empty } from '../ui/Empty.tsx';
import { Options } from './Options.tsx';

/** A session before its first prompt. Only a running agent can say which modes and models it has. */
export function Setup({ summary }: { summary?: SessionSummary }) {
  const { person } = useHub();
  return (
    <div className="centered setup">
      <Empty icon={Sparkles} title={`${summary ? agentName(summary.agent) : 'The agent'} is ready`}>
        <p>{summary?.cwd}</p>
        {atLeast(person, 'approver') && <Options labelled />}
      </Empty>
    </div>
  );
}
