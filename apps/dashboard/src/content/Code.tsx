import Anser from 'anser';
import { memo } from 'react';
import { CopyButton } from '../ui/CopyButton.tsx';
import { Highlighted } from './Highlighted.tsx';

export function Code({ code, language }: { code: string; language?: string }) {
  return (
    <div className="code">
      <pre>
        <Highlighted code={code} language={language} />
      </pre>
      <CopyButton text={code} label="Copy code" />
    </div>
  );
}

/** What a command printed, in its terminal colours. A long one scrolls, and starts at its end. */
export const Output = memo(({ text }: { text: string }) => (
  <div className="output" tabIndex={0}>
    <pre>
      {Anser.ansiToJson(text.trimEnd(), { use_classes: true, remove_empty: true }).map(({ content, fg }, index) => (
        <span key={index} className={fg?.replace('bright-', '')}>
          {content}
        </span>
      ))}
    </pre>
  </div>
));
