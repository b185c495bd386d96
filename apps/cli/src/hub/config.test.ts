import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../../../test/kit/scratch.ts';
import { configReader } from './config.ts';

function read(content) {
  const file = join(scratchFolder(), 'config.json');
  writeFileSync(file, content);
  return configReader(file)();
}

const CLEAN =
  '{\n"defaultAgent": "mine",\n"agents": {\n"mine": {"driver": "acp", "command": "é", "args": ["//x"]}\n}\n}';

test.each([
  ['a byte-order mark', `\ufeff${CLEAN}`],
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['comments', `// mine\n${CLEAN.replace('"agents"', '/* here */ "agents"')}`],
  ['trailing commas', CLEAN.replace(']}', ',],},')],
])('%s changes nothing', (_, content) => {
  expect(read(content)).toEqual(read(CLEAN));
});

test('an empty file is the defaults', () => {
  expect(read(' \n')).toEqual(read('{}'));
});

test.each([
  [CLEAN.replace('"mine",', '"mine"'), 'line 3: comma expected'],
  [CLEAN.replace('"acp"', '"ACP"'), 'line 4: "agents.mine.driver" is wrong'],
  [CLEAN.replace('"driver": "acp", ', ''), 'line 4: "agents.mine" needs a "driver"'],
  [CLEAN.replace('"mine",', '"yours",'), 'line 2: "defaultAgent" is not an agent'],
  ['{"port": 1,\n"port": 2}', 'line 2: "port" is given twice'],
  ['[]', 'the file is wrong'],
  [Buffer.from(`\ufeff${CLEAN}`, 'utf16le'), 'save it as UTF-8'],
  [Buffer.from(CLEAN, 'latin1'), 'save it as UTF-8'],
])('a mistake is named by its line or key: %#', (content, words) => {
  expect(() => read(content)).toThrow(words);
});

test('a message never repeats a value, which may be a secret', () => {
  expect(() => read('{"agents": {"claude": {"env": {"KEY": ["hunter2"]}}}}')).toThrow(
    /^(?!.*hunter2).*"agents\.claude\.env\.KEY"/,
  );
});
