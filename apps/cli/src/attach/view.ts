import type { HubClient, Role } from '@acphub/client';
import type { Input } from './keys.ts';
import type { Frame, Terminal } from './terminal.ts';

/** A screen, or a panel that covers the bottom of one. */
export interface View {
  /** At most `height` lines. The cursor's row counts from the first of them. */
  frame(width: number, height: number): Frame;
  /** What its keys do, the most useful first. As many are shown as fit. */
  readonly hints: string[];
  press(input: Input): unknown;
}

/** What views may ask of the program around them. */
export interface App {
  readonly client: HubClient;
  readonly terminal: Terminal;
  may(role: Role): boolean;
  /** Throws if the hub is away, since what is asked then would take effect at a time that nobody knows. */
  assertLinked(): void;
  redraw(): void;
  /** Shows a line in place of the hints, until the next key. */
  showMessage(message: string): void;
  /** Redraws once the action is done, or shows why it failed. */
  attempt(action: Promise<unknown>): void;
  /** Opens a panel in place of the last one. Esc closes it. */
  showPanel(panel: View | undefined): void;
  open(sessionId: string): Promise<void>;
}

export const STEPS: Record<string, number> = { up: -1, down: 1, wheelup: -1, wheeldown: 1, pageup: -10, pagedown: 10 };

export const clamp = (index: number, count: number): number => Math.max(0, Math.min(index, count - 1));
