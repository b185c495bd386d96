import { openDashboard, signedInUrl } from '../browser.ts';
import { ensureHub } from '../locate.ts';
import { print, warn } from '../terminal/output.ts';

export async function open() {
  const { url } = await ensureHub();
  openDashboard(url);
  warn('Opening the dashboard. If no browser appears, use this link. It holds your token, so keep it to yourself.');
  print(signedInUrl(url));
}
