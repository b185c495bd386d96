import { type acp, type CallUpdate, isRecord, isSettled, type ToolCallFields } from '@acphub/protocol';
import { callStarted, checklistFrom } from '../event-builders.ts';
import { nextId, take } from '../requests.ts';
import type { AcpWire } from './wire.ts';

const TODO_TOOL = /^(todo_?write|(write|update)_?todos)(-|__|$)/i;

const todosIn = (rawInput: unknown): unknown[] | undefined =>
  isRecord(rawInput) && Array.isArray(rawInput.todos) ? rawInput.todos : undefined;

export function replaceChecklist({ state, emit }: AcpWire, items: unknown[], sub: string | undefined) {
  // An agent that sends both a todo call and a plan may report the cancelled todos as completed in the plan.
  const entries = checklistFrom(items).filter(
    ({ content, status }) => status !== 'completed' || !state.cancelledTodos.includes(content),
  );
  emit({ type: 'plan.replaced', sub, entries });
}

/** Some agents keep their checklist only in a tool call. Says whether this update was taken as one. */
export function receiveTodoCall(wire: AcpWire, update: CallUpdate, sub: string | undefined): boolean {
  const { state } = wire;
  const { toolCallId: id, sessionUpdate: kind } = update;
  let call = state.todoCalls[id];
  if (!call) {
    // Other tools take `todos` too. Gemini CLI has the tool's name only at the start of the call's id.
    if (![update.name, update.title, id].some((name) => TODO_TOOL.test(name ?? ''))) return false;
    call = { fields: { title: 'Update the todo list' }, shown: kind !== 'tool_call' };
    state.todoCalls[id] = call;
  }
  const given = Object.entries(update).filter(([name, value]) => value != null && name !== 'sessionUpdate');
  call.fields = { ...call.fields, ...Object.fromEntries(given) } as ToolCallFields;

  const todos = todosIn(call.fields.rawInput);
  if (todos)
    state.cancelledTodos = todos.flatMap((todo) => (isRecord(todo) && todo.status === 'cancelled' ? todo.content : []));
  if (!isSettled(update.status)) return !call.shown;

  take(state.todoCalls, id);
  if (todos && update.status === 'completed') replaceChecklist(wire, todos, sub);
  else if (!call.shown) wire.emit(callStarted(id, call.fields, sub));
  return !call.shown;
}

export function receivePlanUpdate(wire: AcpWire, plan: acp.PlanUpdateContent, sub: string | undefined) {
  if (plan.type === 'items') return replaceChecklist(wire, plan.entries, sub);
  const { state, emit } = wire;
  const { planId: agentId, content } = plan;
  const same = state.plan?.agentId === agentId ? state.plan : undefined;
  if (same?.content === content) return;
  if (!same) completeDraft(wire);
  // A plan that is revised after it was completed is a new document: clients may have it as a message.
  const planId = !same ? agentId : same.draft ? same.planId : `${agentId}-${nextId(wire)}`;
  state.plan = { agentId, planId, content, sub, draft: true };
  emit({ type: 'plan.drafted', planId, sub, text: content, replace: true });
}

/** ACP does not say when a plan is complete, so it is once the agent goes on to something else. */
export function completeDraft({ state, emit }: AcpWire) {
  if (!state.plan?.draft) return;
  const { planId, content, sub } = state.plan;
  state.plan.draft = false;
  state.messages[sub ?? ''] = undefined;
  emit({ type: 'plan.proposed', planId, content, sub });
}

export function removePlan(wire: AcpWire, agentId: string, sub: string | undefined) {
  const { plan } = wire.state;
  if (plan?.agentId !== agentId) return replaceChecklist(wire, [], sub);
  if (plan.draft) wire.emit({ type: 'plan.abandoned', planId: plan.planId });
  wire.state.plan = undefined;
}
