import { createHash, randomBytes } from 'node:crypto';

export const newToken = (): string => randomBytes(32).toString('base64url');

export const hashToken = (token: string): string => createHash('sha256').update(token).digest('hex');

/** An id from a name that a client chose. The person's id is mixed in, so that nobody can choose another's. */
export const scopedId = (personId: string, chosen: string): string => hashToken(`${personId}\n${chosen}`).slice(0, 32);
