import type { ChangedFile } from '@acphub/client';
import { FileDiff, FileMinus, FilePlus, FileSymlink, Folder, FolderOpen } from 'lucide-react';
import { useMemo, useState } from 'react';
import { VList } from 'virtua';
import { Counts } from '../content/Diff.tsx';
import { treeOf } from './layout.ts';

const ICONS = { added: FilePlus, deleted: FileMinus, modified: FileDiff, renamed: FileSymlink };

export function FileTree({ files, onPick }: { files: ChangedFile[]; onPick(path: string): void }) {
  const [closed, setClosed] = useState<ReadonlySet<string>>(new Set());
  const rows = useMemo(() => treeOf(files, closed), [files, closed]);
  const toggle = (path: string) =>
    setClosed(new Set(closed.has(path) ? [...closed].filter((other) => other !== path) : [...closed, path]));
  return (
    <nav className="file-tree" aria-label="Changed files">
      <VList data={rows}>
        {(row) => {
          const { path, name, depth, file } = row;
          const Icon = file ? ICONS[file.status] : closed.has(path) ? Folder : FolderOpen;
          return (
            <button
              key={path}
              type="button"
              title={path}
              aria-expanded={file ? undefined : !closed.has(path)}
              data-status={file?.status}
              style={{ paddingLeft: `${0.5 + 0.8 * Math.min(depth, 8)}rem` }}
              onClick={() => (file ? onPick(path) : toggle(path))}
            >
              <Icon />
              <span className="clip">{name}</span>
              {!file?.binary && <Counts {...row} />}
            </button>
          );
        }}
      </VList>
    </nav>
  );
}
