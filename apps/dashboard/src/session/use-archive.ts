import { navigate } from '../history.ts';
import { useHub } from '../hub/context.ts';
import { toast } from '../ui/Toasts.tsx';
import { useSession } from './context.ts';

export function useArchive(): () => Promise<void> {
  const { client } = useHub();
  const { id: sessionId } = useSession();
  return async () => {
    const { kept, because } = await client.request('_acphub/archive', { sessionId });
    toast('info', kept ? `Archived. Its worktree stays at ${kept}, because ${because}.` : 'Archived.');
    navigate('/');
  };
}
