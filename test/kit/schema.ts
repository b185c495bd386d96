import schema from '@agentclientprotocol/sdk/schema/v1/schema.unstable.json' with { type: 'json' };
import { Ajv2020 } from 'ajv/dist/2020.js';

const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema({ $defs: schema.$defs }, 'acp');

/** How a value breaks one of ACP's definitions, if it does. */
export function breach(definition, value) {
  const validate = ajv.getSchema(`acp#/$defs/${definition}`);
  if (!validate) return `ACP defines no ${definition}`;
  return validate(value) ? undefined : `not a ${definition}: ${JSON.stringify(value).slice(0, 500)}`;
}

const definitionOf = (method, response) =>
  Object.keys(schema.$defs).find(
    (name) => schema.$defs[name]['x-method'] === method && name.endsWith('Response') === response,
  );

/** How a message to a client breaks ACP, if it does. `method` is that of the request, for a response. */
export function messageBreach(message, method) {
  if (message.jsonrpc !== '2.0') return `not JSON-RPC: ${JSON.stringify(message)}`;
  if (message.error) return breach('Error', message.error);
  if ((message.method ?? method).startsWith('_')) return undefined;
  return message.method
    ? breach(definitionOf(message.method, false), message.params)
    : breach(definitionOf(method, true), message.result);
}
