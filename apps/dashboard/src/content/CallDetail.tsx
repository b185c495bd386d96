import { type acp, commandIn, diffsIn, isRecord } from '@acphub/client';
import { CallContent } from './Blocks.tsx';
import { Code } from './Code.tsx';

/** The command as it will run, which an agent's title may shorten or merely describe. */
export const commandOf = (call: acp.ToolCallUpdate): string | undefined =>
  call.kind === 'execute' ? (commandIn(call) ?? call.title ?? undefined) : undefined;

const hasInput = ({ rawInput }: acp.ToolCallUpdate) => isRecord(rawInput) && Object.keys(rawInput).length > 0;

export const hasDetail = (call: acp.ToolCallUpdate): boolean =>
  Boolean(call.content?.length || hasInput(call) || commandOf(call));

/** Everything about a tool call but its title. When `deciding`, a person is about to allow it and must see its input. */
export function CallDetail({ call, deciding = false }: { call: acp.ToolCallUpdate; deciding?: boolean }) {
  const command = commandOf(call);
  const content = call.content ?? [];
  const diffs = diffsIn(content);
  const inputMatters = deciding || content.length === 0 || (call.kind ?? 'other') === 'other';
  // A title that stands in for the command does not say what will run.
  const inputShown = (command !== undefined && commandIn(call) !== undefined) || diffs.length > 0;
  return (
    <div className="stack">
      {command && <Code code={command} language="bash" />}
      {!inputShown && inputMatters && hasInput(call) && (
        <Code code={JSON.stringify(call.rawInput, null, 2)} language="json" />
      )}
      <CallContent content={content} captioned={deciding || diffs.length > 1} />
    </div>
  );
}
