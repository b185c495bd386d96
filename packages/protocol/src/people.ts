/** From the least to the most that a person may do. */
export const ROLES = ['viewer', 'contributor', 'approver', 'owner'] as const;
export type Role = (typeof ROLES)[number];

/** Whoever holds a token. */
export interface Person {
  id: string;
  name: string;
  role: Role;
  /** The one session that this person may know of. Absent for the whole hub. */
  sessionId?: string;
  expiresAt?: number;
}

export interface Author {
  /** `owner`, or the id of an invitation. */
  id: string;
  name: string;
  /** The client that the person used. One person may have several. */
  client: string;
}

/** The author of what the hub does for its owner, through no client. */
export const OWNER: Author = { id: 'owner', name: 'owner', client: '' };

/** What a token grants. Only the owner's tokens do not expire. */
export interface Invitation extends Person {
  createdAt: number;
}

export const atLeast = (person: Pick<Person, 'role'>, role: Role): boolean =>
  ROLES.indexOf(person.role) >= ROLES.indexOf(role);

export const maySee = (person: Person, sessionId: string): boolean =>
  person.sessionId === undefined || person.sessionId === sessionId;

export const mayCreateSessions = (person: Person): boolean =>
  person.sessionId === undefined && atLeast(person, 'approver');

/** This also decides who may land, move and archive a session. */
export const mayDelete = (person: Person, { createdBy }: { createdBy?: Pick<Person, 'id'> }): boolean =>
  mayCreateSessions(person) && (person.role === 'owner' || !createdBy || createdBy.id === person.id);

/** Browsers cannot set headers on a WebSocket, so they offer these two subprotocols, the second with the token. */
export const SUBPROTOCOL = 'acphub';
export const TOKEN_SUBPROTOCOL = 'acphub.bearer.';

export const isLoopback = (host: string): boolean => /^(localhost|127(\.\d+){3}|\[?::1\]?)$/i.test(host);
