/** A value that is replaced, never changed. Its two methods are what React's `useSyncExternalStore` takes. */
export class Observable<Value> {
  #value: Value;
  readonly #listeners = new Set<(value: Value) => void>();

  constructor(value: Value) {
    this.#value = value;
  }

  readonly get = (): Value => this.#value;

  readonly subscribe = (listener: (value: Value) => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  /** Resolves to the first value, from the current one on, that passes the test. */
  until(test: (value: Value) => unknown): Promise<Value> {
    return new Promise((resolve) => {
      if (test(this.#value)) return resolve(this.#value);
      const unsubscribe = this.subscribe((value) => {
        if (!test(value)) return;
        unsubscribe();
        resolve(value);
      });
    });
  }

  set(value: Value): void {
    this.#value = value;
    for (const listener of [...this.#listeners]) listener(value);
  }
}
