import { isRecord, isTextOutput } from '@acphub/protocol';
import type { TaskFacts, TaskRequest, TaskResult } from '../driver.ts';
import { asText, checklistFrom, entryStatus, resultContent } from '../event-builders.ts';
import { envOf } from '../profiles.ts';
import type { ClaudeWire, ToolInput, ToolResult } from './wire.ts';

interface TaskCall {
  id: string;
  name: string;
  input: ToolInput;
  sub?: string;
}

const TASK_TOOLS = new Set(['TaskCreate', 'TaskUpdate', 'TaskList', 'TaskGet', 'TodoWrite']);
const FAILED: TaskResult = { kind: 'failed' };

export const isTaskTool = (name: string): boolean => TASK_TOOLS.has(name);

/** A new conversation, after /clear or a fork, has no tasks, unless one list is pinned for all. */
export function clearTasks({ setup, emit }: ClaudeWire) {
  if (!envOf(setup.profile).CLAUDE_CODE_TASK_LIST_ID) emit({ type: 'plan.cleared' });
}

export function callTaskTool(wire: ClaudeWire, { id, name, input, sub }: TaskCall) {
  if (name === 'TodoWrite') return;
  // Claude repairs these spellings, but the wire shows what the model wrote.
  const request: TaskRequest = {
    sub,
    creates: name === 'TaskCreate',
    taskId: asText(input.taskId ?? input.task_id ?? input.id),
    subject: asText(input.subject ?? input.title),
    activeForm: asText(input.activeForm ?? input.active_form),
    status: input.status === 'deleted' ? 'deleted' : entryStatus(input.status),
    hidden: isRecord(input.metadata) && Boolean(input.metadata._internal),
  };
  wire.emit({ type: 'plan.task_called', callId: id, request });
}

/** Reports a task tool's result to the plan machine, and says whether the call succeeded. */
export function returnTaskTool(
  wire: ClaudeWire,
  { id, name, input, sub }: TaskCall,
  { is_error, content }: ToolResult,
  structured: Record<string, unknown> | undefined,
): boolean {
  if (name === 'TodoWrite') {
    const todos = structured?.newTodos ?? input.todos;
    if (is_error || !Array.isArray(todos)) return false;
    wire.emit({ type: 'plan.replaced', sub, entries: checklistFrom(todos) });
    return true;
  }
  const text = resultContent(content).find(isTextOutput)?.content.text ?? '';
  const result = is_error ? FAILED : structured ? fromStructure(name, structured) : fromText(name, text);
  wire.emit({ type: 'plan.task_returned', callId: id, result });
  return result.kind !== 'failed';
}

const factsOf = (task: Record<string, unknown>): TaskFacts => ({
  id: String(task.id),
  subject: asText(task.subject),
  status: entryStatus(task.status),
});

function fromStructure(name: string, result: Record<string, unknown>): TaskResult {
  const task = isRecord(result.task) ? factsOf(result.task) : undefined;
  switch (name) {
    case 'TaskCreate':
      return task ? { kind: 'created', id: task.id, subject: task.subject ?? '' } : FAILED;
    case 'TaskUpdate': {
      // A failed or vetoed update sets no is_error.
      if (!result.success || !Array.isArray(result.updatedFields)) return FAILED;
      const status = isRecord(result.statusChange) ? entryStatus(result.statusChange.to) : undefined;
      return { kind: 'updated', id: String(result.taskId), fields: result.updatedFields, status };
    }
    case 'TaskList':
      return Array.isArray(result.tasks)
        ? { kind: 'listed', tasks: result.tasks.filter(isRecord).map(factsOf) }
        : FAILED;
    default:
      return { kind: 'read', task };
  }
}

/** A subagent's results have no structure, only the text that its model reads. */
function fromText(name: string, text: string): TaskResult {
  switch (name) {
    case 'TaskCreate': {
      const [, id, subject = ''] =
        /^Task #(\S+) created successfully: (.*?)(?:\n\n<system-reminder>.*)?$/s.exec(text) ?? [];
      return id ? { kind: 'created', id, subject } : FAILED;
    }
    case 'TaskUpdate': {
      const [, id, fields = ''] = /^Updated task #(\S+) ?(.*)/.exec(text) ?? [];
      return id ? { kind: 'updated', id, fields: fields.split(', ') } : FAILED;
    }
    case 'TaskList': {
      // Owners and blockers follow the subject unquoted, so only ids and statuses can be trusted.
      const tasks = [...text.matchAll(/^#(\S+) \[(\w+)\]/gm)].map(([, id, status]) => factsOf({ id, status }));
      return tasks.length > 0 || text.startsWith('No tasks found') ? { kind: 'listed', tasks } : FAILED;
    }
    default: {
      const [, id, subject, status] = /^Task #(\S+): (.*)\nStatus: (\w+)/.exec(text) ?? [];
      if (id) return { kind: 'read', task: factsOf({ id, subject, status }) };
      return text.startsWith('Task not found') ? { kind: 'read' } : FAILED;
    }
  }
}
