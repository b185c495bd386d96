import { DESKTOP, hasChromiumFor, launchChromium } from '../../kit/chromium.mjs';
import { newPlace, startAcphub, tokenOf, withHubs } from '../hubs.mjs';
import { expectationOf } from '../load-client.mjs';
import { interleaved, openSession, percentile, turn } from '../loads.mjs';

const BUSY_SESSIONS = 10;
const BUSY_TURNS = 10;

/** The text that the flood agent's last chunk of this load starts with. */
const lastRecordOf = (load) => `${String(expectationOf(load).records - 1).padStart(8, '0')} `;

/** Resolves to the page's clock at the first frame that has this text in the transcript, scrolled to its end. */
async function tailShown(page, record) {
  const shownAt = await page.waitForFunction((text) => {
    const transcript = document.querySelector('.transcript');
    const row = [...document.querySelectorAll('.row')].findLast(({ textContent }) => textContent.includes(text));
    if (!row?.checkVisibility({ visibilityProperty: true })) return false;
    return transcript.scrollHeight - transcript.scrollTop - transcript.clientHeight < 2 && performance.now();
  }, record);
  return shownAt.jsonValue();
}

/** The longest task of the page's main thread during `work`: by the clock, and in CPU time, which a busy machine spares. */
export async function longestTask(browser, page, work) {
  await browser.startTracing(page, { categories: ['disabled-by-default-devtools.timeline'] });
  await work();
  const { traceEvents } = JSON.parse(await browser.stopTracing());
  const main = new Set(
    traceEvents.filter(({ args }) => args?.name === 'CrRendererMain').map(({ pid, tid }) => `${pid} ${tid}`),
  );
  const tasks = traceEvents.filter(({ name, pid, tid, dur }) => name === 'RunTask' && dur && main.has(`${pid} ${tid}`));
  if (tasks.length === 0) throw new Error('The trace has no main-thread tasks.');
  const longest = (field) => tasks.reduce((most, task) => Math.max(most, task[field] ?? 0), 0) / 1000;
  return { ms: longest('dur'), cpuMs: longest('tdur') };
}

async function sessionAfter(hub, load) {
  const session = await openSession(hub, 1);
  await turn(session, load);
  return { ...session, load, path: `/sessions/${session.sessionId}` };
}

async function measureFirstScreen({ hub, page, report }) {
  await page.goto(`${hub.url}/#token=${tokenOf(hub.place)}`, { waitUntil: 'networkidle' });
  await page.locator('.card').first().waitFor();
  const bytes = await page.evaluate(() =>
    performance
      .getEntriesByType('resource')
      .filter(({ name }) => name.endsWith('.js'))
      .reduce((sum, { encodedBodySize }) => sum + encodedBodySize, 0),
  );
  report.under('First screen: gzipped JavaScript, KB', bytes / 1000, 250);
}

async function measureTails({ hub, page, report, rounds }, long, short) {
  const [ofLong, ofShort] = await interleaved([long, short], rounds * 3, async ({ path, load }) => {
    await page.goto(hub.url + path, { waitUntil: 'commit' });
    return { ms: await tailShown(page, lastRecordOf(load)) };
  });
  report.within(`Page load to the tail of \`${long.load}\`, beside \`${short.load}\`, ms`, ofLong.ms, ofShort.ms, 2);
}

async function measureStreaming({ hub, browser, page, report, scale }, long) {
  await page.goto(hub.url + long.path);
  await tailShown(page, lastRecordOf(long.load));
  const load = `paced ${scale(3000)} 200`;
  const longest = await longestTask(browser, page, async () => {
    await turn(long, load);
    await tailShown(page, lastRecordOf(load));
  });
  report.under(`\`${load}\` into that session: longest task, ms`, longest.ms, 50);
  report.under('The same, in CPU time, ms', longest.cpuMs);
}

/** How long after a filter is chosen the page has painted the cards that fit it. */
const filterTime = (page, project, cards) =>
  page.getByLabel('Filter by project').evaluate(
    async (select, [project, cards]) => {
      const frame = () => new Promise(requestAnimationFrame);
      const startedAt = performance.now();
      select.value = project;
      select.dispatchEvent(new Event('change', { bubbles: true }));
      while (document.querySelectorAll('.card').length !== cards) await frame();
      await frame();
      return performance.now() - startedAt;
    },
    [project, cards],
  );

async function measureOverview({ hub, browser, page, report, scale }, existing) {
  const count = Math.max(scale(200), existing + 2);
  await page.goto('about:blank');
  const client = await hub.connect();
  const prompt = (sessionId) =>
    client.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: 'mixed 20' }] });
  const ids = [];
  while (ids.length < count - existing) {
    const { sessionId } = await client.request('session/new', { cwd: hub.place.root, mcpServers: [] });
    await prompt(sessionId);
    ids.push(sessionId);
  }

  await page.goto(hub.url, { waitUntil: 'commit' });
  const shownAt = await page.waitForFunction(
    (all) => document.querySelectorAll('.card').length === all && performance.now(),
    count,
  );
  report.under(`Page load to an overview of ${count} sessions, ms`, await shownAt.jsonValue());

  const times = [];
  const longest = await longestTask(browser, page, async () => {
    for (let round = 0; round < BUSY_TURNS; round++) {
      await Promise.all(ids.slice(-BUSY_SESSIONS).map(prompt));
      times.push(Math.max(await filterTime(page, hub.place.cwd, existing), await filterTime(page, '', count)));
    }
  });
  report.under(
    `Filtering it while ${Math.min(BUSY_SESSIONS, ids.length)} sessions take turns: time to paint, ms`,
    percentile(times, 0.5),
    200,
  );
  report.under('The same: longest task, ms', longest.ms, 100);
  report.under('The same, in CPU time, ms', longest.cpuMs);
}

export async function dashboard({ report, rounds, scale }) {
  if (!hasChromiumFor("the dashboard's benchmark")) return;
  // Agents go to sleep soon, so that 200 sessions are not 200 processes.
  await withHubs([() => startAcphub(newPlace({ timeouts: { idle: 3 } }))], async ([hub]) => {
    const browser = await launchChromium();
    try {
      const bench = { hub, browser, page: await browser.newPage(DESKTOP), report, rounds, scale };
      const long = await sessionAfter(hub, `mixed ${scale(100_000)}`);
      const short = await sessionAfter(hub, 'mixed 10');
      await measureFirstScreen(bench);
      await measureTails(bench, long, short);
      await measureStreaming(bench, long);
      await measureOverview(bench, 2);
    } finally {
      await browser.close();
    }
  });
}
