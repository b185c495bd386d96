import { updateEvent, verbatimOutput } from '@acphub/protocol';
import { expect, test } from 'vitest';
import { CallShortener } from './call-shortener.ts';

test.each([
  [1000, { append: 'more' }],
  [17 * 1024 * 1024, { whole: expect.any(String) }],
])('after %i characters, output that is resent is stored as %o', (length, stored) => {
  const shortener = new CallShortener();
  const soFar = 'x'.repeat(length);
  const pack = (sessionUpdate, text) =>
    shortener.pack([updateEvent({ sessionUpdate, toolCallId: 'build', content: [verbatimOutput(text)] })], new Map());
  pack('tool_call', soFar);
  expect(pack('tool_call_update', `${soFar}more`)).toMatchObject([stored]);
});
