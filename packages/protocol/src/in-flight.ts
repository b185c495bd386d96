/** Counts work that has begun and not ended, for whoever wants to leave at a moment when there is none. */
export class InFlight {
  #count = 0;
  #onQuiet = () => {};

  track<Result>(work: Promise<Result>): Promise<Result> {
    const end = () => --this.#count === 0 && this.#onQuiet();
    this.#count++;
    work.then(end, end);
    return work;
  }

  /** Resolves to whether such a moment came in time. */
  async quiet(withinMs: number): Promise<boolean> {
    let deadline: ReturnType<typeof setTimeout> | undefined;
    if (this.#count > 0) {
      await new Promise<void>((resolve) => {
        this.#onQuiet = resolve;
        deadline = setTimeout(resolve, withinMs);
      });
    }
    clearTimeout(deadline);
    return this.#count === 0;
  }
}
