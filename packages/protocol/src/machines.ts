// The machines that run sessions: their names, their addresses, and what they report.
import { ErrorCode, HubError } from './errors.ts';

/** The name of the hub's own machine. Its sessions are stored with no worker. */
export const LOCAL = 'local';

export const machineOf = ({ worker }: { worker?: string }): string => worker ?? LOCAL;

export const isWorkerName = (name: string): boolean => /^\w[\w-]{0,63}$/.test(name);

export const isSshUrl = (url: string): boolean =>
  /^ssh:\/\/(\w[\w.+-]*@)?(\w[\w.-]*|\[[\da-fA-F:.]+\])(:\d{1,5})?$/.test(url) && URL.canParse(url);

export interface WorkerInfo {
  name: string;
  /** A worker that is `invited` has never connected. */
  state: 'ready' | 'away' | 'invited';
  labels: Record<string, string>;
  agents: string[];
  folders: string[];
  /** How many agents it will run at once, and how many it is running. */
  capacity: number;
  live: number;
  draining: boolean;
  version?: string;
  heardAt?: number;
  /** Why it cannot be used, where more is known than that it is silent. */
  problem?: string;
  /** The address that the hub reaches it at, if that is through ssh. */
  ssh?: string;
}

/** What a worker is started with. */
export interface WorkerSettings {
  labels?: Record<string, string>;
  folders?: string[];
  capacity?: number;
}

/** How far a long request has come. */
export interface Progress {
  text: string;
  bytes?: { sent: number; total: number };
}

export function progressText({ text, bytes }: Progress): string {
  const megabytes = (count: number) => (count / 2 ** 20).toFixed(1);
  return bytes ? `${text}: ${megabytes(bytes.sent)} of ${megabytes(bytes.total)} MB` : `${text}…`;
}

export const joinCommand = (url: string): string => `acphub worker --join '${url}'`;

/** For a host as a person types it for ssh: its address, and a name for its worker. */
export function nameForHost(typed: string): { ssh: string; name: string } {
  const ssh = (typed.includes('://') ? typed : `ssh://${typed}`).replace(/\/$/, '');
  if (!isSshUrl(ssh))
    throw new HubError(
      ErrorCode.invalidParams,
      `"${typed}" is not an address for ssh. Give one such as ssh://user@box.`,
    );
  const host = ssh.replace(/^ssh:\/\/(.*@)?|:\d+$/g, '');
  return {
    ssh,
    name: /^([\d.]+$|\[)/.test(host) ? (host.match(/\w+/g) ?? []).join('-') : (host.split('.')[0] as string),
  };
}
