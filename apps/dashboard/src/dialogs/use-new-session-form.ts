import { isUnavailable } from '@acphub/client';
import { type ChangeEvent, useEffect, useState } from 'react';
import { useDraft } from '../drafts/drafts.ts';
import { useHub, useSessions } from '../hub/context.ts';
import { reopenAfterReload } from './current.ts';

const BLANK = { agent: '', worker: '', sends: true, name: '', worktree: false, base: '', branch: '' };

type Fields = typeof BLANK & {
  cwd?: string;
  /** While Start has no reply, the time at which the newest session so far was made. The one that it starts is newer. */
  submittedAfter?: number;
};

/** What the New session form holds. `onStarted` gets the session of a Start whose reply this page missed. */
export function useNewSessionForm(agent: string | undefined, folder: string, onStarted: (sessionId: string) => void) {
  const { person } = useHub();
  const sessions = useSessions() ?? [];
  const [draft, setDraft] = useDraft<Fields | undefined>('new-session', 'form', undefined);
  // The agent that the dialog was opened for comes before the one in an earlier draft.
  const [preset, setPreset] = useState(agent ? { agent } : undefined);
  const [suggested] = useState(folder);
  const [awaitingReply, setAwaitingReply] = useState(false);
  const form = { ...BLANK, cwd: suggested, ...draft, ...preset };
  const discard = () => setDraft(undefined);

  function fill(change: Partial<Fields>) {
    setDraft({ ...form, submittedAfter: undefined, ...change });
    setPreset(undefined);
    reopenAfterReload('new');
  }

  // A session with neither a name nor a worktree is not listed, so starting it again leaves nothing twice.
  const started = sessions.find(
    ({ createdAt, createdBy, name, worktree }) =>
      createdAt > (form.submittedAfter ?? Number.POSITIVE_INFINITY) &&
      createdBy?.id === person.id &&
      (form.name.trim() ? name === form.name.trim() : form.worktree && worktree),
  );
  useEffect(() => {
    if (!started || awaitingReply) return;
    discard();
    onStarted(started.id);
  });

  async function submit<Result>(request: () => Promise<Result>): Promise<Result> {
    setAwaitingReply(true);
    fill({ submittedAfter: sessions.reduce((newest, { createdAt }) => Math.max(newest, createdAt), 0) });
    try {
      const result = await request();
      // The dialog may have been cancelled meanwhile, and filled in anew.
      setDraft((now) => (now?.submittedAfter === undefined ? now : undefined));
      return result;
    } catch (error) {
      if (!isUnavailable(error)) setDraft((now) => now && { ...now, submittedAfter: undefined });
      throw error;
    } finally {
      setAwaitingReply(false);
    }
  }

  const text = (name: 'name' | 'base' | 'branch') => ({
    name,
    value: form[name],
    onChange: ({ target }: ChangeEvent<HTMLInputElement>) => fill({ [name]: target.value }),
  });
  return { form, fill, text, submit, discard };
}
