import { piecesOf } from '@acphub/client';
import { memo } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import remend from 'remend';
import { Code } from './Code.tsx';

const PLUGINS = [remarkGfm];
const isExternal = (url: unknown): url is string => typeof url === 'string' && /^(https?:\/\/|mailto:)/i.test(url);

// Raw HTML needs no rule here: without a plugin for it, it is shown as text.
const COMPONENTS: Components = {
  a: ({ href, children }) =>
    isExternal(href) ? (
      <a href={href} target="_blank" rel="noreferrer">
        {children}
      </a>
    ) : (
      <span title={href}>{children}</span>
    ),
  // Loading an image would tell its host whatever the agent put in the address.
  img: ({ src, alt }) => (
    <span className="tag" title={String(src ?? '')}>
      Image not loaded{alt && `: ${alt}`}
    </span>
  ),
  input: ({ checked }) => <input type="checkbox" checked={checked} disabled aria-label={checked ? 'Done' : 'To do'} />,
  table: ({ children }) => (
    <div className="table" tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
  pre({ node }) {
    const code = node?.children[0];
    if (code?.type !== 'element') return null;
    const text = code.children.map((child) => (child.type === 'text' ? child.value : '')).join('');
    return (
      <Code code={text.replace(/\n$/, '')} language={/language-(\S+)/.exec(`${code.properties.className}`)?.[1]} />
    );
  },
};

/** `unfinished` closes the emphasis, links and code that a stream has opened so far. */
export const MarkdownPiece = memo(({ text, unfinished }: { text: string; unfinished?: boolean }) => (
  <div className="markdown">
    <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
      {unfinished ? remend(text) : text}
    </ReactMarkdown>
  </div>
));

export const Markdown = memo(({ text }: { text: string }) =>
  piecesOf(text).map((piece, index) => <MarkdownPiece key={index} text={piece} />),
);
