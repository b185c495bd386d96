// What the screenshots show. Each scene is a session: its prompt chooses it, and `play` is the agent's side.
const text = (words) => ({ type: 'text', text: words });
const printed = (words) => [{ type: 'content', content: text(words), _meta: { acphub: { verbatim: true } } }];
const forever = new Promise(() => {});

const LIMITER = [
  'Find where requests enter the API',
  'Add a token bucket for each API key',
  'Answer 429 with a Retry-After header',
  'Cover bursts and refills with tests',
  'Document the limits',
];

const BEFORE = `  const key = apiKeyOf(request);
  return next(request);
`;
const AFTER = `  const key = apiKeyOf(request);
  const wait = buckets.take(key);
  if (wait > 0) return tooManyRequests({ retryAfter: wait });
  return next(request);
`;

const PLAN = `## Move sessions from cookies to tokens

1. Issue a short-lived token at sign-in, beside the cookie.
2. Accept either in \`requireUser\` for one release.
3. Remove the cookie path and its CSRF middleware.

Nobody is signed out along the way.`;

const edit = (path, oldText, newText) => ({
  kind: 'edit',
  title: `Edit ${path}`,
  content: [{ type: 'diff', path, oldText, newText }],
});

const working = (steps, at, cost) => (agent) => {
  agent.steps(steps, at);
  agent.cost(cost);
  return forever;
};

export const SCENES = {
  'Rate-limit the public API': {
    agent: 'claude',
    project: 'billing-api',
    play(agent) {
      agent.update('agent_thought_chunk', {
        content: text('Every route passes through one middleware, so the limit belongs there.'),
      });
      for (const file of ['server', 'middleware/auth', 'routes/index'])
        agent.call({ kind: 'read', title: `Read src/${file}.ts` });
      agent.call({ kind: 'search', title: 'Search for apiKeyOf' });
      agent.say(
        'Every request passes through `authenticate`, so one **token bucket** for each key covers the whole API.',
      );
      agent.call(edit('src/middleware/auth.ts', BEFORE, AFTER));
      agent.call({
        kind: 'execute',
        title: 'npm run typecheck',
        content: printed('\u001b[32m✓\u001b[0m No errors in 84 files'),
      });
      agent.steps(LIMITER, 3);
      agent
        .subagent('Check the client libraries')
        .steps(['Find callers that retry', 'See whether they honour Retry-After'], 1);
      agent.cost(0.84);
      return forever;
    },
  },
  'Upgrade the test runner': {
    agent: 'codex',
    project: 'storefront',
    play(agent) {
      agent.steps(
        ['Read the migration guide', 'Update the configuration', 'Reinstall and run the suite', 'Fix what breaks'],
        2,
      );
      agent.say('The configuration is ready for the new version. The packages come next.');
      return agent.ask({
        kind: 'execute',
        title: 'npm install --save-dev vitest@4 @vitest/coverage-v8@4 &&\n  npm test -- --run --reporter=dot',
      });
    },
  },
  'Round invoice totals to whole cents': {
    agent: 'claude',
    project: 'billing-api',
    play(agent) {
      agent.steps(['Reproduce the stray cent', 'Round each line before summing', 'Add a regression test'], 1);
      agent.cost(0.31);
      return agent.ask(
        edit('src/invoice.ts', 'return sum(lines.map(price));\n', 'return sum(lines.map(price).map(toCents));\n'),
      );
    },
  },
  'Speed up the product page': {
    agent: 'codex',
    project: 'storefront',
    play: working(['Profile', 'Split the bundle', 'Lazy-load the gallery', 'Cache prices', 'Trim fonts', 'Measure'], 2),
  },
  'Write the webhooks guide': {
    agent: 'gemini',
    project: 'docs-site',
    play: working(['Outline', 'Describe signatures and retries', 'Add examples', 'Check links'], 1),
  },
  'Fix the flaky checkout test': {
    agent: 'claude',
    project: 'storefront',
    play(agent) {
      agent.steps(['Reproduce the failure', 'Wait for the cart, not the clock', 'Run it 200 times'], 3);
      agent.call(edit('test/checkout.test.ts', 'await sleep(500);\n', 'await cart.saved();\n'));
      agent.call({
        kind: 'execute',
        title: 'npm test -- checkout --repeat 200',
        content: printed('\u001b[32m200 passed\u001b[0m'),
      });
      agent.say(
        'The test raced the autosave. It now waits for it:\n\n```ts\nawait cart.add(item);\nawait cart.saved(); // was a fixed sleep\n```\n\n| Runs | Before | After |\n|---|---|---|\n| 200 | 11 failed | 0 failed |',
      );
      agent.cost(0.47);
    },
  },
  'Add dark mode to the docs': {
    agent: 'codex',
    project: 'docs-site',
    play: (agent) => agent.steps(['Colours', 'Toggle', 'Code blocks', 'Images', 'Contrast'], 5),
  },
  'Explain the retry queue': {
    agent: 'gemini',
    project: 'billing-api',
    play: (agent) => agent.say('Failed jobs wait twice as long each time.'),
  },
  'Move sign-in to tokens': {
    agent: 'codex',
    project: 'storefront',
    extra: true,
    play: (agent) => agent.propose(PLAN),
  },
  'Choose a queue': {
    agent: 'claude',
    project: 'billing-api',
    extra: true,
    play: (agent) =>
      agent.question('Where should jobs wait?', {
        store: { type: 'string', title: 'Store', enum: ['Postgres', 'Redis'] },
        note: { type: 'string', title: 'Anything else?' },
      }),
  },
  'Migrate the orders table': {
    agent: 'codex',
    project: 'billing-api',
    extra: true,
    play(agent) {
      agent.steps(['Write the migration', 'Try it on a copy', 'Backfill'], 1);
      agent.call({
        kind: 'execute',
        title: 'npm run migrate',
        status: 'failed',
        content: printed('\u001b[31mconnection refused\u001b[0m'),
      });
      throw new Error('The usage limit is reached. It resets in two hours.');
    },
  },
};
