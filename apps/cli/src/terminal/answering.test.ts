import { expect, test } from 'vitest';
import { applyLine } from './answering.ts';

const properties = { db: { type: 'string', enum: ['Postgres', 'SQLite'] }, own: { type: 'string', title: 'Other' } };

test.each([
  ['2', { action: 'accept', content: { db: 'SQLite' } }],
  ['Postgres', { action: 'accept', content: { db: 'Postgres' } }],
  ['MySQL please', { action: 'accept', content: { own: 'MySQL please' } }],
  ['', { action: 'decline' }],
  ['7', undefined],
])('one line answers a choice or its "Other": %j', (line, answer) =>
  expect(applyLine({ kind: 'question', id: 'ask', schema: { properties } }, line)).toEqual({ answer }),
);
