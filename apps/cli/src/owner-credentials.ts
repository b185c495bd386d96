// A sandboxed agent can read the home folder, so nothing in it may sign anyone in. Whoever can write it is the owner.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Invitation } from '@acphub/client';
import type { Owner } from '@acphub/gateway';
import { hashToken, newToken } from '@acphub/gateway/tokens';
import { home, inHome, writeWhole } from './home.ts';

const PROOF_MS = 60_000;
/** Older tokens of a name are removed, because a script may ask for a new one every time that it runs. */
const TOKENS_PER_NAME = 200;
/** The name of tokens that were printed in a link in case no browser opened. Most are never used. */
export const SPARE_LINK = 'link';
const SPARE_LINK_MS = 86_400_000;

/** A secret that signs in as the owner once, within a minute. Its file is empty, so that a full disk does not prevent it. */
export function newProof(): string {
  const secret = newToken();
  inHome(() => writeFileSync(join(home.proofs, hashToken(secret)), '', { mode: 0o600 }));
  return secret;
}

function redeemProof(hash: string): boolean {
  if (!existsSync(join(home.proofs, hash))) return false;
  let redeemed = false;
  for (const name of readdirSync(home.proofs)) {
    const file = join(home.proofs, name);
    const fresh = Math.abs(Date.now() - statSync(file).mtimeMs) < PROOF_MS;
    if (name === hash || !fresh) rmSync(file);
    if (name === hash) redeemed = fresh;
  }
  return redeemed;
}

const idOf = (hash: string) => hash.slice(0, 12);

/** A token's file has the time of its last use as its own, which is zero until the first. */
function storedTokens() {
  const hashes = existsSync(home.tokens) ? readdirSync(home.tokens).filter((name) => /^\w{64}$/.test(name)) : [];
  return hashes.flatMap((hash) => {
    const file = join(home.tokens, hash);
    try {
      const { name, createdAt } = JSON.parse(readFileSync(file, 'utf8'));
      const invitation: Invitation = { id: idOf(hash), name, role: 'owner', createdAt };
      return { file, invitation, usedAt: statSync(file).mtimeMs };
    } catch {
      // Another command has just removed it.
      return [];
    }
  });
}

function storeToken(token: string, name: string): Invitation {
  const hash = hashToken(token);
  const createdAt = Date.now();
  mkdirSync(home.tokens, { recursive: true, mode: 0o700 });
  writeWhole(join(home.tokens, hash), JSON.stringify({ name, createdAt }));
  utimesSync(join(home.tokens, hash), 0, 0);
  return { id: idOf(hash), name, role: 'owner', createdAt };
}

function makeRoomFor(name: string): void {
  const namesakes = storedTokens()
    .filter(({ invitation }) => invitation.name === name)
    .map(({ file, invitation, usedAt }) => ({ file, usedAt, activeAt: usedAt || invitation.createdAt }))
    .sort((a, b) => b.activeAt - a.activeAt);
  for (const [index, { file, usedAt, activeAt }] of namesakes.entries()) {
    const forgotten = name === SPARE_LINK && !usedAt && Date.now() - activeAt > SPARE_LINK_MS;
    if (forgotten || index >= TOKENS_PER_NAME - 1) rmSync(file, { force: true });
  }
}

export const issueToken = (name: string): ReturnType<Owner['issue']> =>
  inHome(() => {
    const token = newToken();
    makeRoomFor(name);
    return { token, invitation: storeToken(token, name) };
  });

/** Homes of format 1 hold the owner's token itself, and a sign-in page that repeats it. */
export function hashTokenFile(): void {
  const file = join(home.folder, 'token');
  if (!existsSync(file)) return;
  const token = readFileSync(file, 'utf8').trim();
  if (/^[\w-]{20,}$/.test(token)) storeToken(token, 'token-file');
  for (const readable of [home.signIn, file]) rmSync(readable, { force: true });
}

export const ownerCredentials: Omit<Owner, 'name'> = {
  recognize(hash) {
    if (redeemProof(hash)) return idOf(hash);
    const file = join(home.tokens, hash);
    if (!existsSync(file)) return undefined;
    utimesSync(file, new Date(), new Date());
    return idOf(hash);
  },
  tokens: () =>
    storedTokens()
      .map(({ invitation }) => invitation)
      .sort((a, b) => a.createdAt - b.createdAt),
  issue: issueToken,
  revoke(id) {
    const found = storedTokens().find(({ invitation }) => invitation.id === id);
    if (found) rmSync(found.file, { force: true });
    return found !== undefined;
  },
};
