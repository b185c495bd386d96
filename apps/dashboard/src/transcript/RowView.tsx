import { Brain, Info, TriangleAlert } from 'lucide-react';
import { createContext, use } from 'react';
import { PlanCard } from '../asks/PlanCard.tsx';
import { Block } from '../content/Blocks.tsx';
import { Markdown, MarkdownPiece } from '../content/Markdown.tsx';
import { moment } from '../format.ts';
import { useSession, useSessionState } from '../session/context.ts';
import { Steps } from '../session/Steps.tsx';
import { SubagentLine } from '../session/SubagentTree.tsx';
import { Advice } from '../ui/Advice.tsx';
import { Contained } from '../ui/Contained.tsx';
import { Fold, FoldMemory } from '../ui/Fold.tsx';
import { Moving } from '../ui/Spinner.tsx';
import { Answered } from './Answered.tsx';
import { Calls } from './Calls.tsx';
import type { Row, RowOf } from './rows.ts';
import type { Sought } from './sought.ts';
import { TurnEnd } from './TurnEnd.tsx';

/** What a search led to, with the keys of the rows on the way to it. */
export const Hit = createContext<(Sought & { keys: string[] }) | undefined>(undefined);

interface Props {
  row: Row;
  /** More of it may be on the way. */
  streaming?: boolean;
  /** The last row of the latest turn, which has ended. A plan there can be approved with a prompt. */
  closing?: boolean;
}

function RemarkRow({ row: { remark } }: { row: RowOf<'remark'> }) {
  const { severity, title, description } = remark;
  return (
    <div className="remark" data-severity={severity}>
      {severity === 'info' ? <Info role="img" aria-label="Note" /> : <TriangleAlert role="img" aria-label="Warning" />}
      <p>
        <Advice text={description ? `${title}\n${description}` : title} />
      </p>
    </div>
  );
}

function PromptRow({ row: { prompt, steered } }: { row: RowOf<'prompt'> }) {
  const { author, at, content } = prompt;
  return (
    <div className="prompt">
      <p className="byline">
        <span className="avatar" aria-hidden>
          {[...author.name][0]}
        </span>
        <strong>{author.name}</strong>
        {steered && <span className="tag">Steered</span>}
        {at && <span className="figure">{moment(at)}</span>}
      </p>
      {content.map((block, index) => (
        <Block key={index} block={block} />
      ))}
    </div>
  );
}

function PlanRow({ row: { proposal }, closing }: { row: RowOf<'plan'>; closing?: boolean }) {
  const { asks, lastTurn } = useSessionState();
  const ask = asks
    .filter((each) => each.kind === 'permission')
    .find(({ planId, sub }) => planId === proposal.planId && !sub);
  return (
    <PlanCard
      sessionId={useSession().id}
      proposal={proposal}
      ask={ask}
      afterTurn={closing ? lastTurn?.id : undefined}
    />
  );
}

function SubagentRow({
  row: { key, subagent, rows, lastChecklist },
  sought,
}: {
  row: RowOf<'subagent'>;
  sought: boolean;
}) {
  const checklist = useSessionState().subagents.find(({ id }) => id === subagent.id)?.checklist ?? lastChecklist;
  const moving = use(Moving) && subagent.status === 'running';
  return (
    <Fold
      id={key}
      className="branch"
      startsOpen={sought}
      summary={<SubagentLine subagent={subagent} checklist={checklist} />}
    >
      {() => (
        <Moving value={moving}>
          <Steps steps={checklist} />
          {rows.map((row) => (
            <RowView key={row.key} row={row} />
          ))}
        </Moving>
      )}
    </Fold>
  );
}

function contentOf({ row, streaming, closing }: Props, sought: Sought | undefined) {
  switch (row.kind) {
    case 'prompt':
      return <PromptRow row={row} />;
    case 'text':
      return <MarkdownPiece text={row.text} unfinished={streaming} />;
    case 'thought':
      return (
        <Fold
          id={row.key}
          className="branch thought"
          startsOpen={sought !== undefined}
          summary={
            <>
              <Brain />
              <span>{streaming ? 'Thinking…' : 'Thought'}</span>
            </>
          }
        >
          {() => <Markdown text={row.text} />}
        </Fold>
      );
    case 'block':
      return <Block block={row.block} />;
    case 'calls':
      return <Calls calls={row.calls} id={row.key} sought={sought} />;
    case 'subagent':
      return <SubagentRow row={row} sought={sought !== undefined} />;
    case 'plan':
      return <PlanRow row={row} closing={closing} />;
    case 'checklist':
      return (
        <Moving value={false}>
          <p className="eyebrow">The checklist at this point</p>
          <Steps steps={row.steps} />
        </Moving>
      );
    case 'answer':
      return <Answered entry={row.entry} />;
    case 'note':
      return <p className="rule">{row.text}</p>;
    case 'remark':
      return <RemarkRow row={row} />;
    case 'end':
      return <TurnEnd row={row} />;
  }
}

export function RowView(props: Props) {
  const { key, kind } = props.row;
  const [hit, folds] = [use(Hit), use(FoldMemory)];
  const sought = hit?.keys.includes(key) ? hit : undefined;
  // Each pick starts the row afresh, so that what the reader has closed in it opens again.
  return (
    <div className="row" data-kind={kind} data-sought={sought?.keys.at(-1) === key || undefined}>
      <FoldMemory key={sought?.pick} value={sought?.folds ?? folds}>
        <Contained>{contentOf(props, sought)}</Contained>
      </FoldMemory>
    </div>
  );
}
