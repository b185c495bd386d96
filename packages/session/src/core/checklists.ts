import type { TaskFacts, TaskRequest, TaskResult } from '@acphub/agents';
import { type acp, hubMeta } from '@acphub/protocol';

/** One checklist per agent. The root's has no `owner`. */
export interface Checklist {
  owner?: string;
  entries: acp.PlanEntry[];
}

type TaskChange = Partial<Pick<TaskFacts, 'subject' | 'status'>> & { activeForm?: string };

const idOf = (entry: acp.PlanEntry) => hubMeta(entry).taskId;

const changed = (entry: acp.PlanEntry, { subject, status, activeForm }: TaskChange): acp.PlanEntry => ({
  ...entry,
  content: subject ?? entry.content,
  status: status ?? entry.status,
  _meta: { acphub: { taskId: idOf(entry), activeForm: activeForm ?? hubMeta(entry).activeForm } },
});

const newEntry = (taskId: string, change: TaskChange) =>
  changed({ content: '', priority: 'medium', status: 'pending', _meta: { acphub: { taskId } } }, change);

export const entriesOf = (lists: Checklist[], owner: string | undefined): acp.PlanEntry[] =>
  lists.find((list) => list.owner === owner)?.entries ?? [];

export const replaceList = (lists: Checklist[], owner: string | undefined, entries: acp.PlanEntry[]): Checklist[] => [
  ...lists.filter((list) => list.owner !== owner),
  { owner, entries },
];

/** Agents share one space of ids, so a change finds its task on whichever list has it. */
const changeTasks = (lists: Checklist[], change: (id: string, entry: acp.PlanEntry) => acp.PlanEntry | undefined) =>
  lists.map(({ owner, entries }) => ({
    owner,
    entries: entries.flatMap((entry) => {
      const id = idOf(entry);
      return id === undefined ? entry : (change(id, entry) ?? []);
    }),
  }));

const changeTask = (lists: Checklist[], taskId: string | undefined, change: TaskChange | undefined) =>
  changeTasks(lists, (id, entry) => (id === taskId ? change && changed(entry, change) : entry));

function applyListing(lists: Checklist[], tasks: TaskFacts[], mayAdopt: boolean): Checklist[] {
  const unclaimed = new Map(tasks.map((task) => [task.id, task]));
  const corrected = changeTasks(lists, (id, entry) => {
    const task = unclaimed.get(id);
    unclaimed.delete(id);
    return task && changed(entry, task);
  });
  if (!mayAdopt) return corrected;
  const adopted = [...unclaimed.values()].flatMap((task) =>
    task.subject === undefined ? [] : newEntry(task.id, task),
  );
  return replaceList(corrected, undefined, [...entriesOf(corrected, undefined), ...adopted]);
}

/** A listed task that has no subject can correct a list, but joins none. */
export function withoutAdopting(result: TaskResult, taskIds: string[] = []): TaskResult {
  if (result.kind !== 'listed') return result;
  const barred = new Set(taskIds);
  return {
    ...result,
    tasks: result.tasks.map((task) => (barred.has(task.id) ? { ...task, subject: undefined } : task)),
  };
}

/**
 * The lists after one task call returned. `creating` says that some create has not returned yet: a task that a
 * listing shows and no list has may then be a subagent's, and must not be adopted by the root.
 */
export function applyResult(
  lists: Checklist[],
  request: TaskRequest,
  result: TaskResult,
  creating: boolean,
): Checklist[] {
  switch (result.kind) {
    case 'failed':
      return lists;
    case 'created': {
      const others = changeTask(lists, result.id, undefined);
      if (request.hidden) return others;
      const entry = newEntry(result.id, { subject: result.subject, activeForm: request.activeForm });
      const entries = entriesOf(others, request.sub);
      // Concurrent creates may return out of order, but their ids are in order.
      const after = entries.findLastIndex((other) => !(Number(idOf(other)) > Number(result.id)));
      return replaceList(others, request.sub, entries.toSpliced(after + 1, 0, entry));
    }
    case 'updated': {
      const has = (field: string) => result.fields.includes(field);
      if (has('deleted') || request.status === 'deleted') return changeTask(lists, result.id, undefined);
      return changeTask(lists, result.id, {
        subject: has('subject') ? request.subject : undefined,
        activeForm: has('activeForm') ? request.activeForm : undefined,
        status: has('status') ? (result.status ?? request.status) : undefined,
      });
    }
    case 'listed':
      return applyListing(lists, result.tasks, !creating);
    case 'read':
      return changeTask(lists, result.task?.id ?? request.taskId, result.task);
  }
}
