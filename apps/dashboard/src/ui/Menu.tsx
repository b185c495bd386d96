import type { LucideIcon } from 'lucide-react';
import { type ReactNode, useId } from 'react';
import { IconButton } from './IconButton.tsx';

/** Drops from the right end of the top bar. The browser's popover handles Tab, Escape and clicks outside. */
export function Menu({ icon, label, children }: { icon: LucideIcon; label: string; children: ReactNode }) {
  const id = useId();
  return (
    <>
      <IconButton icon={icon} label={label} popoverTarget={id} />
      <div id={id} className="menu" popover="auto">
        {children}
      </div>
    </>
  );
}

interface ItemProps {
  icon: LucideIcon;
  danger?: boolean;
  disabled?: boolean;
  onSelect(): void;
  children: ReactNode;
}

export function MenuItem({ icon: Icon, danger, disabled, onSelect, children }: ItemProps) {
  return (
    <button
      type="button"
      data-danger={danger}
      disabled={disabled}
      onClick={({ currentTarget }) => {
        currentTarget.closest<HTMLElement>('[popover]')?.hidePopover();
        onSelect();
      }}
    >
      <Icon />
      {children}
    </button>
  );
}
