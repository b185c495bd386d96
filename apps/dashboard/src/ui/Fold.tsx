import { ChevronRight } from 'lucide-react';
import { createContext, type ReactNode, use, useState } from 'react';

/** What the reader has opened or closed. It is kept outside the rows, which unmount as they scroll away. */
export const FoldMemory = createContext<Map<string, boolean> | undefined>(undefined);

interface FoldProps {
  id: string;
  summary: ReactNode;
  /** Until the reader chooses. */
  startsOpen?: boolean;
  className?: string;
  /** Absent when there is nothing inside. */
  children?: () => ReactNode;
}

export function Fold({ id, summary, startsOpen = false, className = '', children }: FoldProps) {
  const memory = use(FoldMemory);
  const [chosen, setChosen] = useState(memory?.get(id));
  const open = chosen ?? startsOpen;
  function toggle() {
    memory?.set(id, !open);
    setChosen(!open);
  }
  return (
    <div className={`fold ${className}`}>
      {children ? (
        <button type="button" className="fold-head" aria-expanded={open} onClick={toggle}>
          {summary}
          <ChevronRight className="chevron" />
        </button>
      ) : (
        <div className="fold-head">{summary}</div>
      )}
      {open && children && <div className="fold-body">{children()}</div>}
    </div>
  );
}
