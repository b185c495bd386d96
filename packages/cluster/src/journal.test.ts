import { JetStreamApiError } from '@nats-io/jetstream';
import { expect, test } from 'vitest';
import { NatsJournal } from './journal.ts';

// Debian's NATS never answers 10164, so the stream is a stand-in whose writes fail as a newer server's do.
test.each([10071, 10164])(
  "NATS's code %i is a conflict if another's commit is there, and a success if it is this one",
  async (code) => {
    async function appendAgainst(winnerOf) {
      let last;
      const records = {
        last: async () => last,
        async write(_, __, label) {
          last = winnerOf({ ...label, streamSeq: 1 });
          throw new JetStreamApiError({ code: 400, err_code: code, description: 'wrong last sequence' });
        },
      };
      return new NatsJournal('id', undefined, records, async () => {}).append('s', { events: [{ type: 'titled' }] }, 0);
    }
    await expect(appendAgainst((own) => ({ ...own, commit: 'another' }))).rejects.toMatchObject({ code: -32041 });
    expect(await appendAgainst((own) => own)).toBeGreaterThan(0);
    // While the write that is in the way is still in flight, nobody knows whose it is.
    await expect(appendAgainst(() => undefined)).rejects.toMatchObject({ code: -32042 });
  },
);
