import { fileURLToPath } from 'node:url';
import { type acp, remark } from '@acphub/protocol';
import type { Wire } from './driver.ts';

function pathOrUri(uri: string): string {
  try {
    return uri.startsWith('file:///') ? fileURLToPath(uri) + new URL(uri).hash : uri;
  } catch {
    // Its escapes spell no path, as when the file's name is not UTF-8.
    return uri;
  }
}

export type PromptPart = { text: string } | { mimeType: string; data: string };

/** A prompt in the two forms that Claude Code and Codex take: text, and base64 data. */
export function promptParts(content: acp.ContentBlock[]): PromptPart[] {
  return content.map((block) => {
    if (block.type === 'text') return { text: block.text };
    if (block.type === 'resource_link') return { text: `[@${block.name}](${pathOrUri(block.uri)})` };
    if (block.type !== 'resource') return { mimeType: block.mimeType, data: block.data };
    const { resource } = block;
    if ('blob' in resource) return { mimeType: resource.mimeType ?? 'application/octet-stream', data: resource.blob };
    return { text: `<file path=${JSON.stringify(pathOrUri(resource.uri))}>\n${resource.text}\n</file>` };
  });
}

/** Warns that an attachment is left out, and returns what the model is told in its place. */
export function leaveOut({ emit, setup }: Wire<unknown>, mimeType: string): string {
  emit(remark('warning', 'An attachment was left out', `${setup.profile.name} cannot be given ${mimeType} data.`));
  return `(The user attached ${mimeType} data, which you cannot be given.)`;
}
