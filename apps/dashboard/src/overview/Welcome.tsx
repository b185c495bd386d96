import { useHub } from '../hub/context.ts';
import { Problem } from '../ui/Form.tsx';
import { AgentList } from './AgentList.tsx';

export function Welcome() {
  const { notice } = useHub().client.status.get();
  return (
    <div className="welcome">
      <h1>Your hub is running</h1>
      <p className="muted">
        Start an agent and watch its checklist from here, your editor or your phone. It works on when you close the
        page.
      </p>
      <Problem>{notice}</Problem>
      <AgentList />
    </div>
  );
}
