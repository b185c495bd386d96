import schema from '@agentclientprotocol/sdk/schema/v1/schema.unstable.json' with { type: 'json' };
import { Ajv2020, type ValidateFunction } from 'ajv/dist/2020.js';

type Definition = keyof typeof schema.$defs;

// The SDK's JSON schema, compiled on first use: it checks an update in a small fraction of the time that zod takes.
let ajv: Ajv2020 | undefined;
const validators = new Map<Definition, ValidateFunction>();

// Ajv's discriminator passes whatever is not an object, unless the union says that it must be one.
const strictUnions = () =>
  Object.fromEntries(
    Object.entries(schema.$defs).map(([name, shape]) => [
      name,
      'discriminator' in shape ? { ...shape, type: 'object' } : shape,
    ]),
  );

function validator(definition: Definition): ValidateFunction {
  let validate = validators.get(definition);
  if (!validate) {
    ajv ??= new Ajv2020({
      strict: false,
      validateSchema: false,
      validateFormats: false,
      meta: false,
      inlineRefs: false,
      discriminator: true,
      messages: false,
    });
    if (!ajv.schemas.acp) ajv.addSchema({ $defs: strictUnions() }, 'acp');
    validate = ajv.compile({ $ref: `acp#/$defs/${definition}` });
    validators.set(definition, validate);
  }
  return validate;
}

export const conforms = (definition: Definition, value: unknown): boolean => validator(definition)(value) === true;

/** The value without the optional fields that break the schema, as the SDK reads it; undefined if it is still invalid then. */
export function repaired<Value extends object>(definition: Definition, value: Value): Value | undefined {
  const validate = validator(definition);
  let rest = value as Record<string, unknown>;
  while (!validate(rest)) {
    const field = validate.errors?.[0]?.instancePath.split('/')[1];
    if (field === undefined || !(field in rest)) return undefined;
    const { [field]: _invalid, ...others } = rest as Record<string, unknown>;
    rest = others;
  }
  return rest as Value;
}

const UPDATE_DEFINITIONS = new Map(
  schema.$defs.SessionUpdate.oneOf.map(({ properties, allOf }) => [
    properties.sessionUpdate.const,
    allOf[0]?.$ref.split('/').at(-1) as Definition,
  ]),
);

/** The definition that a session update of this kind must meet; undefined for a kind that ACP v1 does not have. */
export const updateDefinition = (kind: string): Definition | undefined => UPDATE_DEFINITIONS.get(kind);
