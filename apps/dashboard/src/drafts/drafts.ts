// What a person has written and not yet sent. It is theirs alone, and goes when they sign out.
import type { Person } from '@acphub/client';
import { forgetRemembered, rememberedKeys, useRemembered } from '../storage.ts';
import { forgetImages } from './image-store.ts';

const SESSION_KINDS = [
  'draft',
  'attachments',
  'reasons',
  'comments',
  'edits',
  'landing',
  'sending',
  // The first release wrote these.
  'images',
  'revision',
] as const;
const KINDS = [...SESSION_KINDS, 'new-session'] as const;

/** Undefined while nobody is signed in. It is a new object for each sign-in, which is how `isMine` tells them apart. */
let writer: { suffix: string } | undefined;
type Writer = Pick<Person, 'id' | 'role'>;
const suffixOf = ({ id, role }: Writer) => (role === 'owner' ? '' : `.${id}`);

/** People may share a browser, and must not see each other's drafts. */
export function keepDraftsAs(person: Person | undefined): void {
  const suffix = person && suffixOf(person);
  if (suffix !== writer?.suffix) writer = suffix === undefined ? undefined : { suffix };
}

/** `scope` begins with the session's id, if the draft is for a session. `isMine` is false once its writer has left. */
export function useDraft<Value>(kind: (typeof KINDS)[number], scope: string, initial: Value) {
  const author = writer;
  const key = `${kind}.${scope}${author?.suffix ?? ''}`;
  const isMine = () => author !== undefined && author === writer;
  const [value, change] = useRemembered(key, initial);
  // Work that was under way at a sign-out must not put a draft back.
  const changeIfMine: typeof change = (next) => void (isMine() && change(next));
  return [value, changeIfMine, { key, isMine }] as const;
}

/** The ids of the sessions for which anybody has a draft in this browser. */
export function sessionsWithDrafts(): Set<string> {
  const keys = rememberedKeys().map((key) => key.split('.'));
  return new Set(keys.flatMap(([kind, id]) => (id && SESSION_KINDS.some((each) => each === kind) ? id : [])));
}

/** Removes the drafts for one session, or for all if none is given: a `guest`'s own, or else everybody's. */
export function forgetDrafts(sessionId = '', guest?: Writer): Promise<void> {
  const isChosen = (key: string) =>
    KINDS.some((kind) => key.startsWith(`${kind}.${sessionId}`)) && key.endsWith(guest ? suffixOf(guest) : '');
  forgetRemembered(isChosen);
  return forgetImages(isChosen);
}
