// What a hub and the relay at the far end of its ssh say to each other, before the link begins.
import type { WorkerSettings } from '@acphub/protocol';

/** Whatever a login prints comes before this line. */
export const RELAY_READY = 'acphub relay ready\n';

/** The relay's first line of input. */
export interface RelayRequest extends WorkerSettings {
  name: string;
  /** The hub's journal, which tells one hub from another. */
  hub: string;
  /** A person has just asked for this, so it may replace settings that the machine has for the name. */
  adding: boolean;
}
