import { type Closable, Dialog } from '../ui/Dialog.tsx';

const KEYS: [purpose: string, ...keys: string[]][] = [
  ['New session', 'n'],
  ['Search', '/'],
  ['Overview', 'o'],
  ['Next and previous session', 'j', 'k'],
  ['Next open request', 'a'],
  ['Write a prompt', 'i'],
  ['Fold the checklist', 'c'],
  ['Send, or queue', 'Enter'],
  ['Steer the running turn', 'Ctrl/⌘ Enter'],
  ['New line', 'Shift Enter'],
  ['Leave the composer', 'Esc'],
  ['This list', '?'],
];

export function KeysDialog({ onClose }: Closable) {
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <dl className="keys">
        {KEYS.map(([purpose, ...keys]) => (
          <div key={purpose}>
            <dt>{purpose}</dt>
            <dd>
              {keys.map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
