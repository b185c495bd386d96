// Editors mix what they attach to a prompt with what the person typed. Titles and summaries want only the latter.
import type { ContentBlock } from '@agentclientprotocol/sdk/unstable';

/** CodeCompanion sends each piece of context as a text of its own, and the person's text last. These are their starts. */
const CONTEXT_BLOCK =
  /^(Sharing (the following file as context: |`)|<(attachment|comment) |(Visual selection from|Diagnostics for) `|Latest output from terminal buffer |Neovim message history |(Staged|Unstaged) changes:)/;
/** It puts a visual selection at the start of the person's text, and spells `#{buffer}` out. */
const LEADING_CODE = /^\s*(?:Here is some code from .*\s*)?(`{3,})(?!`).*\n(?:[\s\S]*?\n)?\1`*(?=\s|$)/;
const BUFFER_REFERENCE = /file `([^`\n]+)` \(with buffer number: \d+\)/g;

const mention = (path: string) => `@${path.split('/').findLast(Boolean) ?? ''}`;

function mentionOf(block: ContentBlock): string {
  if (block.type === 'resource_link') return mention(block.name);
  if (block.type !== 'resource') return '';
  const path = block.resource.uri.replace(/[?#].*/s, '');
  try {
    return mention(decodeURIComponent(path));
  } catch {
    return mention(path);
  }
}

/** What the person wrote in a prompt, without the context that it begins with. */
export function wordsOf(content: ContentBlock[]): string {
  const first = content.find((block) => block.type === 'text');
  const hasContext = first && CONTEXT_BLOCK.test(first.text);
  let words = '';
  let afterMention = false;
  for (const block of content.slice(hasContext ? content.findLastIndex(({ type }) => type === 'text') : 0)) {
    if (block.type === 'text') {
      words = words ? words + (afterMention ? '' : '\n') + block.text : block.text.trimStart();
      afterMention = false;
    } else if (words.endsWith(' ')) {
      // Zed cuts a sentence in two at each @-mention.
      words += mentionOf(block);
      afterMention = true;
    }
  }
  const own = words.replace(LEADING_CODE, '').trim() || words;
  return own.replace(BUFFER_REFERENCE, (_, path) => mention(path));
}
