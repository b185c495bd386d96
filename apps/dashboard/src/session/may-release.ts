import { atLeast, heldPrompts, type Person, type SessionState } from '@acphub/client';

/** Resume and Retry both release the held prompts, and those of others need an approver. */
export const mayRelease = (person: Person, state: SessionState): boolean =>
  atLeast(person, heldPrompts(state).every(({ author }) => author.id === person.id) ? 'contributor' : 'approver');
