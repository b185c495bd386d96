// Runs once a hub has died without stopping its agents, and ends them.
import { endLineage } from '@acphub/agents/process-tree';

const [hubId, ...agents] = process.argv.slice(2);
if (hubId) await endLineage(`${hubId}/`, { agents: agents.map(Number) });
