import { type ChangeList, caveatsOf, counted, hasChanges, sameRange, workOfSteps } from '@acphub/client';
import { Columns2, FileCheck, GitMerge, ListTree, RefreshCw, X } from 'lucide-react';
import { useMemo, useState, useSyncExternalStore } from 'react';
import { Link } from 'wouter';
import { Counts } from '../content/Diff.tsx';
import { changesPath, sessionPath } from '../format.ts';
import { navigate } from '../history.ts';
import { useQuery } from '../hub/use-query.ts';
import { useSession, useSessionState } from '../session/context.ts';
import { useRemembered } from '../storage.ts';
import { Empty } from '../ui/Empty.tsx';
import { Problem } from '../ui/Form.tsx';
import { IconButton } from '../ui/IconButton.tsx';
import { useWork } from './context.ts';
import { FileDiffs } from './FileDiffs.tsx';
import { FileTree } from './FileTree.tsx';
import { Review } from './Review.tsx';
import { TurnActions } from './TurnActions.tsx';

const wide = matchMedia('(min-width: 700px)');
function onWidthChange(listener: () => void) {
  wide.addEventListener('change', listener);
  return () => wide.removeEventListener('change', listener);
}

function ScopePicker({ scope }: { scope: string }) {
  const { id } = useSession();
  const state = useSessionState();
  const groups = {
    Steps: workOfSteps(state).map(({ changes }, index) => ({
      value: `step-${index + 1}`,
      changes,
      label: `Step ${index + 1}: ${state.checklist[index]?.content}`,
    })),
    Turns: useWork().turns.map(({ number, title, changes, undone }) => ({
      value: `turn-${number}`,
      changes,
      label: `Turn ${number}${undone ? ' (undone)' : ''}: ${title}`,
    })),
  };
  return (
    <select
      aria-label="Changes of"
      value={scope}
      onChange={({ target }) => navigate(changesPath(id, target.value), { replace: true })}
    >
      <option value="all">The whole session</option>
      {Object.entries(groups).map(([name, scopes]) => {
        const offered = scopes.filter(({ value, changes }) => value === scope || hasChanges(changes));
        return (
          offered.length > 0 && (
            <optgroup key={name} label={name}>
              {offered.map(({ value, label }) => (
                <option key={value} value={value}>
                  {label}
                </option>
              ))}
            </optgroup>
          )
        );
      })}
    </select>
  );
}

const notesOn = (list: ChangeList, combinedWith?: number[]) => [
  ...caveatsOf(list, combinedWith),
  ...(list.changes.files > list.files.length
    ? [`These are the first ${counted(list.files.length, 'file')}. acphub diff has them all.`]
    : []),
];

/** What a step, a turn or the whole session has changed. It stays as it is until the reader asks for what is newer. */
export function ChangesView({ scope, file }: { scope: string; file?: string }) {
  const { id: sessionId } = useSession();
  const state = useSessionState();
  const { turns, openLanding } = useWork();
  const [, kind, digits] = /^(turn|step)-([1-9]\d{0,8})$/.exec(scope) ?? [];
  const number = Number(digits);
  const { result: list, error, refresh } = useQuery('_acphub/changes', { sessionId, ...(kind && { [kind]: number }) });
  const isWide = useSyncExternalStore(onWidthChange, () => wide.matches);
  const [wantsSplit, setSplit] = useRemembered('side-by-side', false);
  const [showsTree, setShowsTree] = useState(false);
  const [sought, setSought] = useState(file === undefined ? undefined : { path: file });
  const turn = kind === 'turn' ? turns[number - 1] : undefined;
  const step = useMemo(() => (kind === 'step' ? workOfSteps(state)[number - 1] : undefined), [kind, state, number]);
  const latest = kind ? (turn ?? step)?.changes : state.work?.total;
  const outdated = list && latest && !sameRange(latest, list.changes);

  return (
    <section className="changes-view" aria-label="Changes">
      <header>
        <ScopePicker scope={kind ? scope : 'all'} />
        {list && (
          <span className="facts">
            {counted(list.changes.files, 'file')} <Counts {...list.changes} />
          </span>
        )}
        <span className="spacer" />
        {outdated && (
          <button type="button" className="button" onClick={refresh}>
            <RefreshCw />
            Show newer
          </button>
        )}
        {turn && <TurnActions turn={turn} />}
        {!kind && openLanding && (
          <button type="button" className="button" onClick={openLanding}>
            <GitMerge />
            Land
          </button>
        )}
        {isWide ? (
          <IconButton
            icon={Columns2}
            label="Side by side"
            aria-pressed={wantsSplit}
            onClick={() => setSplit(!wantsSplit)}
          />
        ) : (
          <IconButton icon={ListTree} label="Files" aria-pressed={showsTree} onClick={() => setShowsTree(!showsTree)} />
        )}
        <Link
          href={sessionPath(sessionId)}
          className="icon-button"
          aria-label="Back to the conversation"
          title="Back to the conversation"
        >
          <X />
        </Link>
      </header>
      <Problem>{error}</Problem>
      {list &&
        notesOn(list, step?.combinedWith).map((text) => (
          <p key={text} className="file-note">
            {text}
          </p>
        ))}
      <div className="changes-body" aria-busy={!list && !error}>
        {list && !hasChanges(list.changes) && (
          <div className="centered">
            <Empty icon={FileCheck} title="Nothing has changed" />
          </div>
        )}
        {list && list.files.length > 0 && (
          <>
            {(isWide || showsTree) && (
              <FileTree
                files={list.files}
                onPick={(path) => {
                  setSought({ path });
                  setShowsTree(false);
                }}
              />
            )}
            <FileDiffs
              key={list.changes.to}
              range={list.changes}
              files={list.files}
              split={isWide && wantsSplit}
              sought={sought}
            />
          </>
        )}
      </div>
      <Review />
    </section>
  );
}
