const AGENT_NAMES = new Map([
  ['claude', 'Claude Code'],
  ['codex', 'Codex'],
  ['gemini', 'Gemini CLI'],
  ['demo', 'Demo'],
]);

export const agentName = (agent: string): string => AGENT_NAMES.get(agent) ?? agent;

export const sessionPath = (id: string): string => `/sessions/${encodeURIComponent(id)}`;

/** `scope` is `all`, `turn-N` or `step-N`. */
export const changesPath = (id: string, scope: string, file?: string): string =>
  `${sessionPath(id)}?${new URLSearchParams({ changes: scope, ...(file && { file }) })}`;

export const baseName = (path: string): string => path.split('/').findLast(Boolean) ?? path;

export const relativePath = (path: string, cwd = ''): string =>
  cwd && path.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path;

export function ago(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / 1440)}d ago`;
}

export function money({ amount, currency }: { amount: number; currency: string }): string {
  const figure = amount > 0 && amount < 0.01 ? '0.01' : amount.toFixed(2);
  const bound = Number(figure) === 0.01 && amount < 0.01 ? '<' : '';
  return bound + (currency === 'USD' ? `$${figure}` : `${figure} ${currency}`);
}

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: 'short' });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

export const moment = (at: number): string =>
  (new Date(at).toDateString() === new Date().toDateString() ? clock : calendar).format(at);
