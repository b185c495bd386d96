import { lazy, memo, Suspense } from 'react';

const MAX_HIGHLIGHTED = 12_000;

interface Props {
  code: string;
  language?: string;
}

const Coloured = lazy(async () => {
  // The grammars are larger than they are urgent, and code reads well enough without them if they never arrive.
  const highlighter = await import('./highlighter.ts').catch(() => undefined);
  return { default: ({ code, language }: Required<Props>) => highlighter?.highlight(code, language) ?? code };
});

export const Highlighted = memo(({ code, language }: Props) => {
  if (!language || code.length > MAX_HIGHLIGHTED) return code;
  return (
    <Suspense fallback={code}>
      <Coloured code={code} language={language} />
    </Suspense>
  );
});
