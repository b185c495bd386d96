import { listed } from '@acphub/client';
import { useDraft } from '../drafts/drafts.ts';
import { baseName } from '../format.ts';
import type { Line } from './layout.ts';

export interface Comment {
  path: string;
  /** The line as it was seen. Its number may have changed by the time that the agent reads this. */
  line: Line;
  text: string;
}

export const isOn = (comment: Comment, path: string, line: Line): boolean =>
  comment.path === path &&
  comment.line.text === line.text &&
  (line.new === undefined
    ? comment.line.new === undefined && comment.line.old === line.old
    : comment.line.new === line.new);

/** They are kept as they are typed, through reloads and other views, until they are sent. */
export const useComments = (sessionId: string) => useDraft<Comment[]>('comments', sessionId, []);

export const written = (comments: Comment[]): Comment[] => comments.filter(({ text }) => text.trim());

export const placeOf = ({ path, line }: Comment): string =>
  line.new === undefined ? `${path}, removed line ${line.old}` : `${path}:${line.new}`;

/** Moves each comment on a file to the nearest line that still has its text. */
export function reanchorComments(comments: Comment[], path: string, lines: Line[]): Comment[] {
  return comments.map((comment) => {
    const { text, new: number } = comment.line;
    if (comment.path !== path || number === undefined) return comment;
    const distance = (line: Line) => Math.abs((line.new ?? 0) - number);
    const [line] = lines
      .filter((each) => each.text === text && each.new !== undefined)
      .sort((a, b) => distance(a) - distance(b));
    return line && distance(line) > 0 && !comments.some((other) => isOn(other, path, line))
      ? { ...comment, line }
      : comment;
  });
}

export const promptOf = (comments: Comment[]): string =>
  [
    `Address these review comments on ${listed([...new Set(comments.map(({ path }) => baseName(path)))], 3)}.`,
    ...comments.map((comment) => `${placeOf(comment)}\n> ${comment.line.text}\n${comment.text.trim()}`),
  ].join('\n\n');
