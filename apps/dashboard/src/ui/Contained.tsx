import type { ReactNode } from 'react';
import { ErrorBoundary } from 'react-error-boundary';
import { Problem } from './Form.tsx';

/** Agents send anything. What cannot be drawn says so, and leaves the rest of the page working. */
export function Contained({ children }: { children: ReactNode }) {
  return (
    <ErrorBoundary fallback={<Problem>This could not be shown. Reload the page to try again.</Problem>}>
      {children}
    </ErrorBoundary>
  );
}
