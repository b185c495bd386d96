/** What acphub adds to ACP objects, under `_meta.acphub`. */
export interface HubMeta {
  /** Checklist entries: the agent's own id for the task, and its wording while in progress. */
  taskId?: string;
  activeForm?: string;
  /** Tool output: not Markdown. */
  verbatim?: boolean;
  /** Tool output: how many characters were left out. */
  omitted?: number;
  /** A request's content: why it is made, or what it would grant, rather than what the call does. */
  reason?: boolean;
  /** A call that counts as failed: a person `rejected` it, or it was `stopped`. */
  ending?: string;
  /** Question fields: the answer goes to the agent but is not recorded. */
  secret?: boolean;
}

const META_TYPES = {
  taskId: 'string',
  activeForm: 'string',
  verbatim: 'boolean',
  omitted: 'number',
  reason: 'boolean',
  ending: 'string',
  secret: 'boolean',
};

/** An ACP agent may put anything there, so only fields of the right type count. */
export function hubMeta(value: { _meta?: Record<string, unknown> | null }): HubMeta {
  if (!value._meta?.acphub) return {};
  const fields = Object.entries(value._meta.acphub);
  return Object.fromEntries(fields.filter(([name, field]) => typeof field === META_TYPES[name as keyof HubMeta]));
}
