#!/usr/bin/env node
import { messageOf } from '@acphub/protocol';
import { CommanderError } from 'commander';
import { ExitCode, exitCodeOf } from './exit-codes.ts';
import { createProgram } from './program/index.ts';
import { plain, toJson, warn } from './terminal/output.ts';

function fail(error: unknown) {
  const json = process.argv.includes('--json');
  const byCommander = error instanceof CommanderError;
  const code = byCommander ? error.exitCode && ExitCode.usage : exitCodeOf(error);
  process.exitCode = code;
  // Commander has printed its own messages, unless they are wanted as JSON.
  if (code && json) warn(toJson({ error: { code, message: messageOf(error) } }));
  else if (!byCommander) warn(`acphub: ${plain(messageOf(error))}`);
}

process.stdout.on('error', ({ code, message }) => {
  // `acphub log | head` is no error.
  if (code !== 'EPIPE') fail(new Error(`The output is incomplete (${message}). Check where it goes.`));
  process.exit();
});
process.stderr.on('error', () => {});

createProgram()
  .parseAsync(process.argv.length > 2 ? process.argv : [...process.argv, 'open'])
  .catch(fail);
