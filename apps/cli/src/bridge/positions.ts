import type { Position } from '@acphub/client';
import { rootOf } from './asks.ts';

export type Meta<Acphub> = { _meta?: { acphub?: Acphub } };
export type UpdateParams = { sessionId: string } & Meta<{ seq?: number; more?: boolean }>;

/** How far the editor has got in each session that it is attached to, so that a new link repeats nothing. */
export class Positions {
  readonly #positions = new Map<string, Position>();
  /** One event can be several updates. They are held until its last, since a new link would send them all again. */
  #held: string[] = [];

  get sessionIds(): Iterable<string> {
    return this.#positions.keys();
  }

  of(sessionId: string): Position | undefined {
    return this.#positions.get(sessionId);
  }

  /** Takes the position from a response of the hub, if it has one. */
  note(sessionId: unknown, result: unknown): void {
    const position = (result as Meta<{ position?: Position }> | undefined)?._meta?.acphub?.position;
    if (position && typeof sessionId === 'string') this.#positions.set(sessionId, { ...position });
  }

  forget(sessionId: string): void {
    this.#positions.delete(sessionId);
  }

  /** Returns the updates that the editor may now be given. */
  advance(json: string, { sessionId, _meta }: UpdateParams): string[] {
    const { seq, more } = _meta?.acphub ?? {};
    this.#held.push(json);
    if (more) return [];
    const position = this.#positions.get(rootOf(sessionId));
    if (position && seq) position.seq = seq;
    return this.#held.splice(0);
  }

  linkLost(): void {
    this.#held = [];
  }
}
