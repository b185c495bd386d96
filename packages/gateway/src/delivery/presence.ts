import { type Directory, type Log, type Person, sameJson } from '@acphub/protocol';

type Attendee = { person: Person };

const namesOf = (attendees: Set<Attendee>) => [...new Set([...attendees].map(({ person }) => person.name))];

/** Tells the directory who is looking at each session through this gateway. */
export class Presence {
  readonly #directory: Directory;
  readonly #log: Log;
  readonly #looking = new Map<string, Set<Attendee>>();

  constructor(directory: Directory, log: Log) {
    this.#directory = directory;
    this.#log = log;
  }

  set(sessionId: string, attendee: Attendee, looking: boolean): void {
    const attendees = this.#looking.get(sessionId) ?? new Set();
    const before = namesOf(attendees);
    if (looking) attendees.add(attendee);
    else attendees.delete(attendee);
    if (attendees.size > 0) this.#looking.set(sessionId, attendees);
    else this.#looking.delete(sessionId);

    const names = namesOf(attendees);
    if (sameJson(names, before)) return;
    this.#directory.setPresence(sessionId, names).catch((err) => this.#log.warn({ err }, 'could not publish presence'));
  }
}
