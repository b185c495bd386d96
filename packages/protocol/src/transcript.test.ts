import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fenced } from './text.ts';
import { extendOutput, verbatimOutput } from './tool-output.ts';
import { Transcript } from './transcript.ts';

const word = fc.constantFrom('a', 'bb', 'é', '😀');
const sub = fc.constantFrom(undefined, 'child');
const update = (sessionUpdate, fields, rest) => ({ type: 'update', update: { sessionUpdate, ...fields }, ...rest });

/** Histories in which each call and ask begins before anything else happens to it. */
const history = fc
  .array(fc.record({ kind: fc.nat(8), word, sub, pick: fc.nat() }), { maxLength: 40, size: 'max' })
  .map((steps) => {
    const [calls, asks] = [[], []];
    let plans = 0;
    return steps.flatMap(({ kind, word, sub, pick }, index) => {
      const call = calls[pick % calls.length];
      const change = (fields, append) =>
        call ? update('tool_call_update', { toolCallId: call.id, ...fields }, { sub: call.sub, append }) : [];
      return [
        () =>
          update('agent_message_chunk', { messageId: `m${pick % 2}`, content: { type: 'text', text: word } }, { sub }),
        () =>
          calls.push({ id: `c${index}`, sub }) &&
          update('tool_call', { toolCallId: `c${index}`, title: word }, { sub }),
        () => change({}, word),
        () => change({ content: [verbatimOutput(word)] }),
        () => change({ status: 'completed' }),
        () => asks.push(`a${index}`) && { type: 'ask_opened', ask: { id: `a${index}`, sub } },
        () => asks.splice(0, 1).map((askId) => ({ type: 'ask_closed', askId, answer: { action: 'decline' } })),
        () => ({ type: 'proposal', planId: `p${plans}`, status: 'draft', content: word }),
        () => ({
          type: 'proposal',
          planId: `p${plans++}`,
          status: pick % 2 ? 'completed' : 'abandoned',
          content: word,
        }),
      ][kind]();
    });
  });

test('pages cut anywhere join up to the fold of the whole', () => {
  const property = fc.property(history, fc.array(fc.nat(40), { maxLength: 4 }), (events, cuts) => {
    let joined = [];
    let end = events.length;
    for (const cut of [...cuts.toSorted((a, b) => b - a), 0]) {
      joined = new Transcript([...new Transcript(events.slice(cut, end)).entries, ...joined]).entries;
      end = Math.min(end, cut);
    }
    expect(joined).toEqual(new Transcript(events).entries);
  });
  fc.assert(property, { seed: 2027, numRuns: 1000 });
});

test('a finished call whose id is used again stays in the history', () => {
  const call = (title) => update('tool_call', { toolCallId: '1', title, status: 'completed' });
  expect(new Transcript([call('first'), call('second')]).entries).toHaveLength(2);
});

test('shortened output is the same however it arrived, and never splits a character', () => {
  const property = fc.property(fc.array(word, { maxLength: 30 }), (words) => {
    const pieceByPiece = words.reduce((output, each) => extendOutput(output, each, 9), verbatimOutput(''));
    expect(pieceByPiece).toEqual(extendOutput(undefined, words.join(''), 9));
    expect(pieceByPiece.content.text.isWellFormed()).toBe(true);
  });
  fc.assert(property, { seed: 2027 });
});

test('text cannot close the code block that it is put in', () => {
  expect(fenced('```\n# heading\n````')).toBe('`````\n```\n# heading\n````\n`````');
});

test('a snapshot has the entries of its moment, however late it is read', () => {
  const transcript = new Transcript();
  const update = (fields) => transcript.add({ type: 'update', update: fields });
  const taken = [];
  for (let index = 0; index < 700; index++) {
    update({ sessionUpdate: 'tool_call', toolCallId: `${index}`, title: 'Read', status: 'in_progress' });
    update({ sessionUpdate: 'tool_call_update', toolCallId: `${index >> 1}`, title: `Changed at ${index}` });
    for (const text of index % 50 === 0 ? ['a', 'b'] : []) {
      update({ sessionUpdate: 'agent_message_chunk', messageId: `${index}`, content: { type: 'text', text } });
      taken.push([transcript.snapshot(), structuredClone(transcript.entries)]);
    }
    if (index === 400) transcript.add({ type: 'message_retracted', messageId: '50' });
  }
  for (const [read, expected] of taken) expect(read()).toEqual(expected);
});
