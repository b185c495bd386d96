import { openDashboard, signedInUrl } from '../browser.ts';
import { ensureHub } from '../locate.ts';
import { print, printJson, warn } from '../terminal/output.ts';

export async function open({ json }: { json?: boolean }) {
  const { url } = await ensureHub();
  const link = signedInUrl(url);
  openDashboard(url);
  if (json) return printJson({ url: link });
  warn(
    "Opening the dashboard. If no browser appears, use this link. It holds an owner's token, so keep it to yourself.",
  );
  print(link);
}
