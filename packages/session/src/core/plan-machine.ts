import type { PlanInput, TaskRequest } from '@acphub/agents';
import { type ProposalEvent, type SessionEvent, type SessionState, sameJson, updateEvent } from '@acphub/protocol';
import { type AnyActorScope, assign, createActor, type StateValueFrom, setup } from 'xstate';
import { applyResult, type Checklist, entriesOf, replaceList } from './checklists.ts';

/** A draft is sent again once it has grown by this factor, which keeps all its copies linear in its final size. */
const DRAFT_GROWTH = 1.25;

interface Draft {
  planId: string;
  sub?: string;
  text: string;
  /** How much of the text clients have seen; undefined if they have not heard of the draft. */
  sent?: number;
}

interface PlanContext {
  lists: Checklist[];
  /** The pending-tool-call map: task calls that wait for their results, by call id. */
  pending: Record<string, TaskRequest>;
  draft?: Draft;
  /** What the latest input gave rise to. */
  output: SessionEvent[];
}

export type PlanEvent = PlanInput | { type: 'plan.calls_closed' } | { type: 'plan.owners_left'; staying: string[] };
type Input<Type extends PlanEvent['type']> = { context: PlanContext; event: Extract<PlanEvent, { type: Type }> };

/** Every list that differs is sent whole, and no other. */
function publish({ lists: before }: PlanContext, lists: Checklist[]): Partial<PlanContext> {
  const output = lists
    .filter(({ owner, entries }) => !sameJson(entries, entriesOf(before, owner)))
    .map(({ owner, entries }) => updateEvent({ sessionUpdate: 'plan', entries }, owner));
  return { lists: lists.filter(({ entries }) => entries.length > 0), output };
}

function returnTask({ context, event }: Input<'plan.task_returned'>): Partial<PlanContext> {
  const { [event.callId]: request, ...pending } = context.pending;
  if (!request) return {};
  const creating = Object.values(pending).some(({ creates }) => creates);
  return { pending, ...publish(context, applyResult(context.lists, request, event.result, creating)) };
}

const abandonment = (draft: Draft | undefined): ProposalEvent[] =>
  draft?.sent === undefined
    ? []
    : [{ type: 'proposal', planId: draft.planId, sub: draft.sub, status: 'abandoned', content: '' }];

function extendDraft({
  context,
  event: { planId, sub, text: more, replace },
}: Input<'plan.drafted'>): Partial<PlanContext> {
  const same = context.draft?.planId === planId ? context.draft : undefined;
  const output = same ? [] : abandonment(context.draft);
  const text = replace ? more : (same?.text ?? '') + more;
  const seen = same?.sent !== undefined && text.length < same.sent ? 0 : same?.sent;
  const due = text.length > (seen ?? 0) * DRAFT_GROWTH;
  if (due) output.push({ type: 'proposal', planId, sub, status: 'draft', content: text });
  return { draft: { planId, sub, text, sent: due ? text.length : seen }, output };
}

function propose({ context: { draft }, event: { type: _, ...plan } }: Input<'plan.proposed'>): Partial<PlanContext> {
  const own = draft?.planId === plan.planId ? draft : undefined;
  const content = plan.content.trim() ? plan.content : (own?.text ?? '');
  if (!content.trim()) return { draft: undefined, output: abandonment(draft) };
  const completed: ProposalEvent = { type: 'proposal', ...plan, status: 'completed', content };
  return { draft: undefined, output: [...(own ? [] : abandonment(draft)), completed] };
}

/** Keeps every agent's checklist, and the plan that is being proposed. It has no effects and no timers. */
export const planMachine = setup({
  types: { context: {} as PlanContext, events: {} as PlanEvent },
}).createMachine({
  id: 'plan',
  context: { lists: [], pending: {}, output: [] },
  initial: 'settled',
  on: {
    'plan.task_called': {
      actions: assign(({ context, event }) => ({
        pending: { ...context.pending, [event.callId]: event.request },
      })),
    },
    'plan.task_returned': { actions: assign(returnTask) },
    'plan.calls_closed': { actions: assign({ pending: {} }) },
    'plan.owners_left': {
      actions: assign(({ context, event }) => ({
        lists: context.lists.filter(({ owner }) => owner === undefined || event.staying.includes(owner)),
      })),
    },
    'plan.replaced': {
      actions: assign(({ context, event }) => publish(context, replaceList(context.lists, event.sub, event.entries))),
    },
    'plan.cleared': {
      actions: assign(({ context }) =>
        publish(
          context,
          context.lists.map(({ owner }) => ({ owner, entries: [] })),
        ),
      ),
    },
    'plan.drafted': { actions: assign(extendDraft) },
    'plan.proposed': { actions: assign(propose) },
  },
  states: {
    settled: { always: { guard: ({ context }) => context.draft !== undefined, target: 'drafting' } },
    drafting: {
      always: { guard: ({ context }) => context.draft === undefined, target: 'settled' },
      on: {
        'plan.abandoned': {
          actions: assign(({ context }) => ({ draft: undefined, output: abandonment(context.draft) })),
        },
      },
    },
  },
});

/**
 * Kept in the session's context rather than in an invoked child: a parent's events reach a child only after the
 * parent's own step, and a checklist must keep its place among the agent's other output.
 */
export interface PlanSnapshot {
  value: StateValueFrom<typeof planMachine>;
  context: PlanContext;
}

export const initialPlan = (
  { checklist, subagents, draft: shown }: SessionState,
  pending: PlanContext['pending'] = {},
  draft: Draft | undefined = shown && { ...shown, text: '', sent: 0 },
): PlanSnapshot => ({
  value: draft ? 'drafting' : 'settled',
  context: {
    lists: [{ entries: checklist }, ...subagents.map(({ id, checklist }) => ({ owner: id, entries: checklist }))],
    pending,
    draft,
    output: [],
  },
});

const ignore = () => {};
const neverStarted = createActor(planMachine);
/** xstate's `transition()` builds such a scope on every call, which takes several times as long as the step itself. */
const INERT_SCOPE: AnyActorScope = {
  self: neverStarted,
  system: neverStarted.system,
  id: '',
  sessionId: '',
  logger: ignore,
  defer: ignore,
  emit: ignore,
  stopChild: ignore,
  actionExecutor: ignore,
};

export function stepPlan(plan: PlanSnapshot, event: PlanEvent): [PlanSnapshot, SessionEvent[]] {
  const { value, context } = planMachine.transition(planMachine.resolveState(plan), event, INERT_SCOPE);
  return [{ value, context: { ...context, output: [] } }, context.output];
}
