import { messageOf } from '@acphub/client';
import { useState } from 'react';
import { toast } from '../ui/Toasts.tsx';
import { useHub } from './context.ts';

/** Runs what a control does. A failure becomes a toast, unless the caller shows `error` itself. */
export function useAction({ inline = false } = {}) {
  const { online } = useHub();
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string>();

  async function run(work: () => Promise<unknown>): Promise<void> {
    setBusy(true);
    setError(undefined);
    try {
      await work();
    } catch (failure) {
      if (inline) setError(messageOf(failure));
      else toast('error', messageOf(failure));
    } finally {
      setBusy(false);
    }
  }

  // Without a link a request would wait, and take effect at some moment that nobody chose.
  return { run, busy, error, blocked: busy || !online };
}
