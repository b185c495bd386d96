import { type acp, hubMeta } from '@acphub/client';
import { Paperclip } from 'lucide-react';
import { baseName } from '../format.ts';
import { Output } from './Code.tsx';
import { Diff } from './Diff.tsx';
import { Markdown } from './Markdown.tsx';
import { imageUrl, Picture } from './Picture.tsx';

function Attachment({ name }: { name: string }) {
  return (
    <span className="tag" title={name}>
      <Paperclip />
      {baseName(name)}
    </span>
  );
}

/** A content block, with text exactly as it was typed. */
export function Block({ block }: { block: acp.ContentBlock }) {
  switch (block.type) {
    case 'text':
      return <p className="typed">{block.text}</p>;
    case 'image':
      return <Picture src={imageUrl(block)} alt="Attached" />;
    case 'resource_link':
      return <Attachment name={block.name} />;
    case 'resource':
      return <Attachment name={block.resource.uri} />;
    default:
      return <Attachment name={block.type} />;
  }
}

export function CallContent({ content, captioned }: { content: acp.ToolCallContent[]; captioned: boolean }) {
  return content.map((item, index) => {
    if (item.type === 'diff') return <Diff key={index} diff={item} captioned={captioned} />;
    if (item.type !== 'content') return null;
    if (item.content.type !== 'text') return <Block key={index} block={item.content} />;
    const { text } = item.content;
    return hubMeta(item).verbatim ? <Output key={index} text={text} /> : <Markdown key={index} text={text} />;
  });
}
