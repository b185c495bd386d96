#!/usr/bin/env node
import { CommanderError } from 'commander';
import { ExitCode, exitCodeOf } from './exit-codes.ts';
import { createProgram } from './program.ts';
import { reportError } from './terminal/output.ts';

// `acphub log | head` is no error.
process.stdout.on('error', () => process.exit(ExitCode.ok));
process.stderr.on('error', () => {});

try {
  await createProgram().parseAsync(process.argv.length > 2 ? process.argv : [...process.argv, 'open']);
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? ExitCode.ok : ExitCode.usage;
  else {
    reportError(error, process.argv.includes('--json'));
    process.exitCode = exitCodeOf(error);
  }
}
