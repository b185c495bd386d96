import { type ChangedFile, messageOf, type Range } from '@acphub/client';
import { useEffect, useEffectEvent, useMemo, useRef, useState } from 'react';
import { VList, type VListHandle } from 'virtua';
import { imageUrl, Picture } from '../content/Picture.tsx';
import { useHub } from '../hub/context.ts';
import { useSession, useSessionState } from '../session/context.ts';
import { Problem } from '../ui/Form.tsx';
import { reanchorComments, useComments } from './comments.ts';
import { FileName } from './FileName.tsx';
import { Lines } from './Lines.tsx';
import { bodyOf, type Item, type Loaded, linesOf } from './layout.ts';

/** A file that is only scrolled past is not fetched. */
const FETCH_DELAY_MS = 30;

const size = new Intl.NumberFormat('en', { notation: 'compact', style: 'unit', unit: 'byte', unitDisplay: 'narrow' });

function Loading({ file, load }: { file: ChangedFile; load(path: string): void }) {
  const { online } = useHub();
  const begin = useEffectEvent(() => load(file.path));
  useEffect(() => {
    const timer = online ? setTimeout(begin, FETCH_DELAY_MS) : undefined;
    return () => clearTimeout(timer);
  }, [online]);
  return <div className="file-loading" aria-busy />;
}

function DiffWithoutLines({ diff, path }: { diff: Loaded; path: string }) {
  if (diff.kind === 'error') return <Problem>{diff.message}</Problem>;
  if (diff.kind === 'text') return <p className="file-note">No line has changed.</p>;
  if (diff.kind !== 'image')
    return (
      <p className="file-note">{`${diff.kind === 'huge' ? 'Too large to show' : 'A binary file'}: ${size.format(diff.bytes)}.`}</p>
    );
  return (
    <div className="file-images">
      {Object.entries({ Before: diff.before, After: diff.after }).map(
        ([side, data]) =>
          data && (
            <figure key={side}>
              <figcaption className="eyebrow">{side}</figcaption>
              <Picture src={imageUrl({ mimeType: diff.mimeType, data })} alt={`${side}: ${path}`} />
            </figure>
          ),
      )}
    </div>
  );
}

interface Props {
  range: Range;
  files: ChangedFile[];
  split: boolean;
  /** The file to scroll to, each time that this is another object. */
  sought?: { path: string };
}

/** Every file's diff in one list. Each is fetched as it comes into view. */
export function FileDiffs({ range: { from, to }, files, split, sought }: Props) {
  const { client } = useHub();
  const { id: sessionId } = useSession();
  const [loaded, setLoaded] = useState<ReadonlyMap<string, Loaded>>(new Map());
  const [comments, setComments] = useComments(sessionId);
  const isLatest = useSessionState().work?.total.to === to;
  const list = useRef<VListHandle>(null);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a file is laid out once for each way of showing it
  const laidOut = useMemo(() => new WeakMap<Loaded, Item[]>(), [split]);
  const items = useMemo(
    () =>
      files.flatMap((file): Item[] => {
        const diff = loaded.get(file.path);
        const body = (diff && laidOut.get(diff)) ?? bodyOf(file, diff, split);
        if (diff) laidOut.set(diff, body);
        return [{ kind: 'head', key: `head ${file.path}`, file }, ...body];
      }),
    [files, loaded, laidOut, split],
  );

  async function load(path: string) {
    const diff = await client
      .requestWithRetry('_acphub/changes/file', { sessionId, range: { from, to }, path })
      .catch((error): Loaded => ({ kind: 'error', message: messageOf(error) }));
    setLoaded((now) => new Map(now).set(path, diff));
    if (isLatest && diff.kind === 'text' && comments.some((comment) => comment.path === path))
      setComments((now) => reanchorComments(now, path, diff.hunks.flatMap(linesOf)));
  }

  // A file above it that loads late would push it out of view, so it is held in place until the reader moves.
  const held = useRef<string>(undefined);
  const hold = useEffectEvent(() => {
    const index = items.findIndex(({ file }) => file.path === held.current);
    if (index >= 0) list.current?.scrollToIndex(index, { align: 'start' });
  });
  useEffect(() => {
    held.current = sought?.path;
    hold();
  }, [sought]);
  useEffect(() => void (items && hold()), [items]);
  const letGo = () => {
    held.current = undefined;
  };

  return (
    <section className="file-diffs" aria-label="Diffs" onWheel={letGo} onPointerDown={letGo} onKeyDown={letGo}>
      <VList ref={list} data={items} tabIndex={0}>
        {(item) => (
          <div
            key={item.key}
            className="diff-item"
            data-kind={item.kind}
            data-starts-hunk={'startsHunk' in item && item.startsHunk}
          >
            {item.kind === 'head' && <FileName file={item.file} />}
            {item.kind === 'loading' && <Loading file={item.file} load={load} />}
            {item.kind === 'lines' && <Lines path={item.file.path} pairs={item.pairs} split={split} />}
            {item.kind === 'other' && <DiffWithoutLines diff={item.diff} path={item.file.path} />}
          </div>
        )}
      </VList>
    </section>
  );
}
