import { fenced } from '@acphub/client';
import { draftKey, useRemembered } from '../storage.ts';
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
export const useComments = (sessionId: string) => useRemembered<Comment[]>(draftKey('comments', sessionId), []);

export const written = (comments: Comment[]): Comment[] => comments.filter(({ text }) => text.trim());

export const placeOf = ({ path, line }: Comment): string =>
  line.new === undefined ? `${path}, removed line ${line.old}` : `${path}:${line.new}`;

export const promptOf = (comments: Comment[]): string =>
  [
    'Please address these review comments.',
    ...comments.map((comment) => `${placeOf(comment)}\n${fenced(comment.line.text)}\n${comment.text.trim()}`),
  ].join('\n\n');
