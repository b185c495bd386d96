import type { ContentBlock, McpServer } from '@agentclientprotocol/sdk/unstable';
import type { Answer } from './asks.ts';
import type { Env } from './environment.ts';
import type { Move, Outcome } from './events.ts';
import type { OptionValue } from './options.ts';
import type { Author } from './people.ts';

/** What a person can ask of a session. */
export type Command = {
  by: Author;
  /** The environment of a sender on the session's machine. It may hold secrets, and is never stored. */
  callerEnv?: Env;
} & (
  | {
      type: 'prompt';
      promptId: string;
      content: ContentBlock[];
      /** The prompt is refused unless it would directly follow the turn with this id. */
      afterTurn?: string;
      steer?: boolean;
      expiresAt?: number;
      literal?: boolean;
    }
  | { type: 'edit_prompt'; promptId: string; content: ContentBlock[] }
  | { type: 'move_prompt'; promptId: string; index: number }
  | { type: 'withdraw_prompt'; promptId: string }
  /** ACP's cancel withdraws the sender's own waiting prompts. With `keepsQueue` it only stops the work. */
  | { type: 'cancel'; keepsQueue?: boolean }
  | { type: 'resume' }
  /** Goes on with a turn that failed: now, or when its usage limit resets. */
  | { type: 'retry'; promptId: string; atReset?: boolean; expiresAt?: number }
  /** Withdraws whatever someone whose invitation has ended has left waiting. */
  | { type: 'dismiss'; personId: string }
  | { type: 'answer'; askId: string; answer: Answer }
  | { type: 'configure'; optionId: string; value: OptionValue }
  | { type: 'rename'; title: string }
  | { type: 'sleep' }
  | { type: 'move'; move: Move }
  /** `reason` is why the move failed. Without one, a person has called it off. */
  | { type: 'call_off_move'; moveId: string; reason?: string }
  /** Changes what the agent is started with. */
  | { type: 'equip'; env?: Env; mcpServers?: McpServer[]; additionalDirectories?: string[] }
);

export type CommandOf<Type extends Command['type']> = Extract<Command, { type: Type }>;

/** What became of a prompt. It is kept for good, which is what makes a prompt with a key run once. */
export interface Receipt {
  disposition: 'started' | 'queued' | 'steered' | 'held' | 'ended';
  outcome?: Outcome;
}

/** The name of the journal attachment that holds a prompt's receipt. */
export const receiptName = (promptId: string) => `receipt/${promptId}`;

/** A command was accepted and committed; that does not mean that the agent has finished with it. */
export interface Acknowledgement {
  /** The journal's position after that commit. */
  seq: number;
  receipt?: Receipt;
  /** A cancel has ended the agent, but the journal cannot record that yet, as on a full disk. */
  unrecorded?: boolean;
}
