import { type acp, isRecord } from '@acphub/client';

/**
 * The hub names one way to log in for each agent, and can only say what to run. An editor that can open a terminal
 * runs it instead: this very command, with `--login`.
 */
export function withTerminalLogins(
  result: acp.InitializeResponse,
  clientCapabilities: unknown,
): acp.InitializeResponse {
  const { auth, _meta } = (isRecord(clientCapabilities) ? clientCapabilities : {}) as acp.ClientCapabilities;
  const authMethods = result.authMethods?.map((method): acp.AuthMethod => {
    const args = ['--login', method.id];
    // Zed asked for this before ACP had terminal methods.
    const whole = { command: process.execPath, args: [...process.argv.slice(1), ...args], label: method.name };
    const described = _meta?.['terminal-auth'] ? { ...method, _meta: { 'terminal-auth': whole } } : method;
    return auth?.terminal ? { ...described, type: 'terminal', args } : described;
  });
  return { ...result, authMethods };
}
