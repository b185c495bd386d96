import { CircleAlert } from 'lucide-react';
import { type ComponentProps, type ReactNode, useId } from 'react';
import { useAction } from '../hub/use-action.ts';
import { Advice } from './Advice.tsx';

export function Problem({ children }: { children?: string | false }) {
  if (!children) return null;
  return (
    <p className="problem" role="alert">
      <CircleAlert />
      <span>
        <Advice text={children} />
      </span>
    </p>
  );
}

export function Labelled({ label, hint, children }: { label: string; hint?: string; children(id: string): ReactNode }) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children(id)}
      {hint && <small>{hint}</small>}
    </div>
  );
}

/** A radio button or checkbox, drawn as a tile. */
export function Choice({ label, hint, ...input }: { label: string; hint?: string | null } & ComponentProps<'input'>) {
  return (
    <label className="choice">
      <input type="radio" {...input} />
      <span>
        {label} {hint && <small>{hint}</small>}
      </span>
    </label>
  );
}

interface FormProps {
  submit: string;
  /** What the button says while the hub is working on it. */
  pending?: string;
  danger?: boolean;
  cancel?: string;
  /** It answers a request that others may answer first. */
  contested?: boolean;
  onSubmit(fields: FormData): Promise<unknown>;
  onCancel?(): void;
  children: ReactNode;
}

/** A form that asks the hub for something, and shows the refusal if there is one. */
export function Form({
  submit,
  pending = submit,
  danger,
  cancel = 'Cancel',
  contested,
  onSubmit,
  onCancel,
  children,
}: FormProps) {
  const { run, busy, blocked, error } = useAction({ inline: true, contested });
  return (
    <form
      className="form"
      onSubmit={(event) => {
        event.preventDefault();
        const fields = new FormData(event.currentTarget);
        void run(() => onSubmit(fields));
      }}
    >
      {children}
      <Problem>{error}</Problem>
      <div className="actions">
        <button type="submit" className={danger ? 'button danger' : 'button primary'} disabled={blocked}>
          {busy ? pending : submit}
        </button>
        {onCancel && (
          <button type="button" className="button" onClick={onCancel}>
            {cancel}
          </button>
        )}
      </div>
    </form>
  );
}

export const textField = (fields: FormData, name: string): string => String(fields.get(name) ?? '').trim();

/** For a field whose text is a name, which a phone must not correct. */
export const VERBATIM = { autoComplete: 'off', autoCapitalize: 'off', spellCheck: false };
