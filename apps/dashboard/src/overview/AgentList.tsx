import { type AgentInfo, textBlock } from '@acphub/client';
import { Play } from 'lucide-react';
import { openDialog } from '../dialogs/current.ts';
import { agentName, sessionPath } from '../format.ts';
import { navigate } from '../history.ts';
import { useHub } from '../hub/context.ts';
import { useAction } from '../hub/use-action.ts';
import { useQuery } from '../hub/use-query.ts';
import { CopyButton } from '../ui/CopyButton.tsx';
import { Problem } from '../ui/Form.tsx';

/** The demo touches no file, so any folder that every machine has will do. */
const DEMO_FOLDER = '/tmp';

function Demo() {
  const { client } = useHub();
  const { run, blocked, error } = useAction({ inline: true });
  async function play() {
    const { sessionId } = await client.request('session/new', {
      cwd: DEMO_FOLDER,
      _meta: { acphub: { agent: 'demo' } },
    });
    await client.request('_acphub/send', { sessionId, prompt: [textBlock('Greet a missing name politely')] });
    navigate(sessionPath(sessionId));
  }
  return (
    <li className="agent demo">
      <div>
        <strong>See it work</strong>
        <p className="muted">A scripted agent that needs no account and touches no file.</p>
        <Problem>{error}</Problem>
      </div>
      <button type="button" className="button primary" disabled={blocked} onClick={() => run(play)}>
        <Play />
        Run the demo
      </button>
    </li>
  );
}

function Instruction({ purpose, command }: { purpose: string; command?: string }) {
  if (!command) return null;
  return (
    <p className="instruction">
      <span className="muted">{purpose}</span>
      <code>{command}</code>
      <CopyButton text={command} label={`Copy ${command}`} />
    </p>
  );
}

function Agent({ agent: { name, installed, install, login } }: { agent: AgentInfo }) {
  return (
    <li className="agent">
      <div>
        <strong>{agentName(name)}</strong>{' '}
        <span className={installed ? 'tag good' : 'tag'}>{installed ? 'Found' : 'Not installed'}</span>
        {!installed && <Instruction purpose="Install" command={install} />}
        <Instruction purpose="Log in" command={login} />
      </div>
      {installed && (
        <button
          type="button"
          className="button"
          aria-label={`Start ${agentName(name)}`}
          onClick={() => openDialog('new', name)}
        >
          Start
        </button>
      )}
    </li>
  );
}

export function AgentList() {
  const { result, error, refresh } = useQuery('_acphub/agents', {});
  const agents = result?.agents.toSorted((a, b) => Number(b.installed) - Number(a.installed)) ?? [];
  return (
    <>
      <Problem>{error}</Problem>
      <ul className="agents">
        {agents.some(({ name }) => name === 'demo') && <Demo />}
        {agents.map((agent) => agent.name !== 'demo' && <Agent key={agent.name} agent={agent} />)}
      </ul>
      <p className="muted">
        Run these commands on the hub's machine, then{' '}
        <button type="button" className="link" onClick={refresh}>
          look again
        </button>
        .
      </p>
    </>
  );
}
