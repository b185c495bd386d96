import { EventEmitter, once } from 'node:events';

/** Lets a test wait for a condition that is checked again whenever something has happened. */
export class Watchable {
  #changes = new EventEmitter().setMaxListeners(0);

  changed() {
    this.#changes.emit('change');
  }

  async until(condition) {
    for (;;) {
      const value = condition();
      if (value) return value;
      await once(this.#changes, 'change');
    }
  }
}

/** Items that are taken one at a time, in order, as they come. */
export class Inbox extends Watchable {
  all = [];
  #taken = 0;

  put(item) {
    this.all.push(item);
    this.changed();
  }

  get waiting() {
    return this.all.length - this.#taken;
  }

  next() {
    const index = this.#taken++;
    return this.until(() => this.all[index]);
  }
}

/** A promise that the test resolves, to hold a scripted party at a chosen point. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}
