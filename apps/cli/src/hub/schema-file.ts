// Prints the JSON Schema of config.json, for the build.
import { z } from 'zod';
import { configSchema } from './config.ts';

console.log(
  JSON.stringify(
    { ...z.toJSONSchema(configSchema, { io: 'input' }), title: "acphub's config.json", allowTrailingCommas: true },
    null,
    2,
  ),
);
