import type { Offer, Origin, Placement, Progress } from '@acphub/protocol';
import type { Machines } from '../machines.ts';

const PIECE_BYTES = 384 * 1024;
/** Enough to fill a link that has some delay, and too few to keep a command waiting behind them. */
const PIECES_AT_ONCE = 4;

export interface Route {
  sessionId: string;
  from: string;
  to: string;
  origin: Origin;
  onProgress?(progress: Progress): void;
  /** Asked before each piece. Throws if the rest is not wanted. */
  check?(): Promise<void>;
}

/** Brings the part of an offer that the receiver lacks from one machine to the other, and runs `use` while it is there. */
export async function carry<Result>(
  machines: Machines,
  { sessionId, from, to, origin, onProgress, check }: Route,
  { parcel, histories }: Offer,
  use: () => Promise<Result>,
): Promise<Result> {
  try {
    onProgress?.({ text: `Packing the files on ${from}` });
    const known = await machines.call(to, 'expectParcel', sessionId, origin, { parcel, histories });
    const sizes = await machines.call(from, 'pack', parcel, known);
    const bytes = { sent: 0, total: Object.values(sizes).reduce((sum, size) => sum + size, 0) };
    function* piecesOf(files: [string, number][]) {
      for (const [file, size] of files)
        for (let offset = 0; offset < size; offset += PIECE_BYTES)
          yield { file, offset, length: Math.min(PIECE_BYTES, size - offset) };
    }
    // A failure in one loop ends the generator, and so the others.
    const pieces = piecesOf(Object.entries(sizes));
    const sendRest = async () => {
      for (const { file, offset, length } of pieces) {
        await check?.();
        const data = await machines.call(from, 'readParcel', parcel, file, offset, length);
        await machines.call(to, 'writeParcel', parcel, file, offset, data);
        bytes.sent += length;
        onProgress?.({ text: `Sending the files to ${to}`, bytes: { ...bytes } });
      }
    };
    const loops = Array.from({ length: PIECES_AT_ONCE }, sendRest);
    // No piece may still be on its way when the parcel is dropped.
    await Promise.allSettled(loops);
    await Promise.all(loops);
    return await use();
  } finally {
    for (const machine of [from, to]) machines.call(machine, 'dropParcel', parcel).catch(() => {});
  }
}

/** What another machine is told of a session. The rest of its stored settings may be secret. */
export const publicPart = ({
  id,
  agent,
  cwd,
  createdAt,
  createdBy,
  needsTrust,
  wireLog,
  origin,
}: Placement): Placement => ({
  ...{ id, agent, cwd, createdAt, createdBy },
  ...{ needsTrust, wireLog, origin },
});
