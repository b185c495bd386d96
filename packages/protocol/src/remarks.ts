/** Something that the agent or the hub tells people. Unlike ACP's notice, it stays in the history. */
export interface Remark {
  type: 'remark';
  severity: 'info' | 'warning' | 'error';
  title: string;
  description?: string;
  /** Names a lasting condition, such as a broken settings file. A session records only the first remark with a key. */
  key?: string;
}

export const remark = (severity: Remark['severity'], title: string, description?: string | null): Remark => ({
  type: 'remark',
  severity,
  title,
  description: description || undefined,
});

/** FNV-1a, so that a long warning takes little room in the state. */
function digest(text: string): string {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return `${text.length}-${(hash >>> 0).toString(36)}`;
}

/** A warning that agents repeat at every start or turn, and that people need to read once. */
export const standingWarning = (title: string, description?: string | null): Remark => ({
  ...remark('warning', title, description),
  key: digest(`${title}\n${description}`),
});

export const topicKey = (topic: string, key: string): string => `${topic}\n${key}`;

/** A standing warning whose key is forgotten once a check of its topic passes, so it is shown again if the fault returns. */
export function topicWarning(topic: string, title: string, description?: string | null): Remark & { key: string } {
  const warning = standingWarning(title, description);
  return { ...warning, key: topicKey(topic, warning.key ?? '') };
}

export const remarkText = ({ title, description }: { title: string; description?: string | null }): string =>
  description ? `${title.replace(/[.:]$/, '')}: ${description}` : title;
