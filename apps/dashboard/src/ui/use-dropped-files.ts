import { useEffect, useEffectEvent } from 'react';

/** Takes the files that are dropped anywhere on the page. A `window` target gets only the drops that no `document` target took. */
export function useDroppedFiles(target: Document | Window, take: (files: File[]) => void): void {
  const onDrag = useEffectEvent((event: DragEvent) => {
    if (event.defaultPrevented || !event.dataTransfer?.types.includes('Files')) return;
    // Otherwise the browser opens the file in place of the page.
    event.preventDefault();
    if (event.type === 'drop') take([...event.dataTransfer.files]);
  });
  useEffect(() => {
    const listening = new AbortController();
    for (const type of ['dragover', 'drop'])
      target.addEventListener(type, (event) => onDrag(event as DragEvent), { signal: listening.signal });
    return () => listening.abort();
  }, [target]);
}
