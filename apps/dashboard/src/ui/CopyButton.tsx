import { Check, Copy } from 'lucide-react';
import { useState } from 'react';
import { IconButton } from './IconButton.tsx';
import { toast } from './Toasts.tsx';

const CONFIRMED_MS = 1500;

export function CopyButton({ text, label }: { text: string; label: string }) {
  const [copied, setCopied] = useState(false);
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
      setTimeout(() => setCopied(false), CONFIRMED_MS);
    } catch {
      toast('error', 'The browser does not let this page copy. Select the text and copy it yourself.');
    }
  }
  return <IconButton icon={copied ? Check : Copy} label={copied ? 'Copied' : label} onClick={copy} />;
}

/** Text that is shown once to be copied. It starts selected, for where the browser does not let the button copy. */
export function CopyField({ text, label }: { text: string; label: string }) {
  return (
    <div className="copyable">
      <input aria-label={label} value={text} readOnly autoFocus onFocus={({ target }) => target.select()} />
      <CopyButton text={text} label={`Copy the ${label.toLowerCase()}`} />
    </div>
  );
}
