/** Timers stand still while a laptop sleeps, so the time is looked at again this often. */
const RECHECK_MS = 30_000;

/** Calls back for a session at a time of day, whether or not it has an actor then, and again until that is unset. */
export class Alarms {
  onDue = (_id: string) => {};
  readonly #set = new Map<string, { at: number; timer: NodeJS.Timeout }>();

  set(id: string, at: number | undefined): void {
    if (this.#set.get(id)?.at === at) return;
    clearTimeout(this.#set.get(id)?.timer);
    if (at === undefined) this.#set.delete(id);
    else this.#arm(id, at, at - Date.now());
  }

  clear(): void {
    for (const id of [...this.#set.keys()]) this.set(id, undefined);
  }

  #arm(id: string, at: number, waitMs: number): void {
    const look = () => {
      const left = at - Date.now();
      this.#arm(id, at, left > 0 ? left : RECHECK_MS);
      if (left <= 0) this.onDue(id);
    };
    this.#set.set(id, { at, timer: setTimeout(look, Math.max(0, Math.min(waitMs, RECHECK_MS))).unref() });
  }
}
