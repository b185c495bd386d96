/** Counts unfinished work, so that a process can choose a moment to exit when there is none. */
export class InFlight {
  #count = 0;
  #onQuiet = () => {};

  track<Result>(work: Promise<Result>): Promise<Result> {
    const end = () => --this.#count === 0 && this.#onQuiet();
    this.#count++;
    work.then(end, end);
    return work;
  }

  /** Waits until no work is unfinished, and resolves to false if `withinMs` passes first. */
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
