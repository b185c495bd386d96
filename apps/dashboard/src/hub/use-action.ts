import { ErrorCode, hasCode, messageOf } from '@acphub/client';
import { useEffect, useRef, useState } from 'react';
import { toast } from '../ui/Toasts.tsx';
import { useHub } from './context.ts';

interface ActionOptions {
  /** The caller shows `error` itself. */
  inline?: boolean;
  /** The control answers a request that others may answer first. It then goes, and cannot itself say so. */
  contested?: boolean;
}

/** Runs what a control does. A failure becomes a toast, unless the control is there to show it `inline`. */
export function useAction({ inline, contested }: ActionOptions = {}) {
  const { online } = useHub();
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string>();
  const mounted = useRef(false);
  useEffect(() => {
    mounted.current = true;
    return () => {
      mounted.current = false;
    };
  }, []);

  async function run(work: () => Promise<unknown>): Promise<void> {
    setBusy(true);
    setError(undefined);
    try {
      await work();
    } catch (failure) {
      if (contested && hasCode(failure, ErrorCode.conflict)) toast('warning', messageOf(failure));
      else if (inline && mounted.current) setError(messageOf(failure));
      else toast('error', messageOf(failure));
    } finally {
      setBusy(false);
    }
  }

  // Controls are blocked while offline: their request would wait for the link, and take effect at an unexpected time.
  return { run, busy, error, blocked: busy || !online };
}
