import {
  type acp,
  type CallEvent,
  type CallUpdate,
  compare,
  counted,
  diffsIn,
  hubMeta,
  isSettled,
} from '@acphub/client';
import {
  Brain,
  FileText,
  FolderInput,
  Globe,
  type LucideIcon,
  Pencil,
  Search,
  Terminal,
  ToggleRight,
  Trash2,
  Wrench,
} from 'lucide-react';
import { memo, useEffect, useEffectEvent, useState } from 'react';
import { CallDetail, hasDetail } from '../content/CallDetail.tsx';
import { LineCounts } from '../content/Diff.tsx';
import { useAction } from '../hub/use-action.ts';
import { useSession } from '../session/context.ts';
import { Fold } from '../ui/Fold.tsx';
import { Spinner } from '../ui/Spinner.tsx';
import type { Sought } from './sought.ts';

/** A diff up to this long is shown without being asked for. */
const UNFOLDED_DIFF_LINES = 16;

const ENDINGS = new Map<string | undefined, string>([
  ['rejected', 'Rejected'],
  ['stopped', 'Stopped'],
]);

const ICONS: Partial<Record<acp.ToolKind, LucideIcon>> = {
  read: FileText,
  edit: Pencil,
  delete: Trash2,
  move: FolderInput,
  search: Search,
  execute: Terminal,
  think: Brain,
  fetch: Globe,
  switch_mode: ToggleRight,
};

function Detail({ call, sought }: { call: CallEvent; sought: boolean }) {
  const { update, sub, whole } = call;
  const session = useSession();
  const { run, blocked } = useAction();
  const [fetched, setFetched] = useState<{ inPlaceOf: CallUpdate; update: CallUpdate }>();
  const fetchWhole = async () =>
    setFetched({ inPlaceOf: update, update: await session.wholeCall(update.toolCallId, sub) });
  const shortened = whole || update.content?.some((item) => hubMeta(item).omitted);
  // The words that were searched for may be in the part that is left out.
  const fetchIfShortened = useEffectEvent(() => shortened && run(fetchWhole));
  useEffect(() => void (sought && fetchIfShortened()), [sought]);
  if (fetched?.inPlaceOf === update) return <CallDetail call={fetched.update} />;
  return (
    <>
      <CallDetail call={update} />
      {shortened && (
        <button type="button" className="link" disabled={blocked} onClick={() => run(fetchWhole)}>
          This is shortened. Show all of it
        </button>
      )}
    </>
  );
}

const Call = memo(({ call, sought }: { call: CallEvent; sought: boolean }) => {
  const { toolCallId, title, kind, status, content } = call.update;
  const Icon = ICONS[kind ?? 'other'] ?? Wrench;
  const ending = ENDINGS.get(hubMeta(call.update).ending);
  const diffs = diffsIn(content);
  const smallEdit =
    status === 'completed' &&
    diffs.length > 0 &&
    diffs.flatMap((diff) => compare(diff).hunks.flat()).length <= UNFOLDED_DIFF_LINES;
  const printing = kind === 'execute' && status === 'in_progress' && Boolean(content?.length);
  const summary = (
    <>
      <Icon />
      <span className={kind === 'execute' ? 'clip mono' : 'clip'}>{title}</span>
      {diffs.length > 0 && <LineCounts diffs={diffs} />}
      {status === 'failed' && <span className={ending ? 'tag' : 'tag bad'}>{ending ?? 'Failed'}</span>}
      {!isSettled(status) && <Spinner />}
    </>
  );
  return (
    <Fold
      id={`call ${call.sub} ${toolCallId}`}
      className={sought ? 'call sought' : 'call'}
      summary={summary}
      startsOpen={smallEdit || printing || sought}
    >
      {hasDetail(call.update) || call.whole ? () => <Detail call={call} sought={sought} /> : undefined}
    </Fold>
  );
});

/** One tool call, or a run of those that only look around. */
export function Calls({ id, calls, sought }: { id: string; calls: CallEvent[]; sought?: Sought }) {
  const list = () =>
    calls.map((call, index) => <Call key={index} call={call} sought={call.update.toolCallId === sought?.anchor} />);
  if (calls.length === 1) return list();
  const tally = (kind: string, noun: string, plural?: string) => {
    const count = calls.filter(({ update }) => update.kind === kind).length;
    return count > 0 ? [counted(count, noun, plural)] : [];
  };
  const parts = [...tally('read', 'file'), ...tally('search', 'search', 'searches'), ...tally('fetch', 'page')];
  const summary = (
    <>
      <Search />
      <span className="clip">Explored: {parts.join(', ')}</span>
      {calls.some(({ update }) => !isSettled(update.status)) && <Spinner />}
    </>
  );
  return (
    <Fold id={id} className="branch" summary={summary} startsOpen={sought !== undefined}>
      {list}
    </Fold>
  );
}
