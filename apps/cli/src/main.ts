#!/usr/bin/env node
import { CommanderError } from 'commander';
import { ExitCode, exitCodeOf } from './exit-codes.ts';
import { createProgram } from './program/index.ts';
import { reportError } from './terminal/output.ts';

// `acphub log | head` is no error.
process.stdout.on('error', () => process.exit(ExitCode.ok));
process.stderr.on('error', () => {});

createProgram()
  .parseAsync(process.argv.length > 2 ? process.argv : [...process.argv, 'open'])
  .catch((error) => {
    const json = process.argv.includes('--json');
    if (!(error instanceof CommanderError)) process.exitCode = exitCodeOf(error);
    else if (error.exitCode !== 0) process.exitCode = ExitCode.usage;
    // Commander has printed its own messages, unless they are wanted as JSON.
    if (process.exitCode && (json || !(error instanceof CommanderError))) reportError(error, json);
  });
