import { PassThrough } from 'node:stream';
import * as fc from 'fast-check';
import { disarm, formatCommand, parseCommand } from '../../src/log/commands';
import { Log } from '../../src/log/log';
import { Masks } from '../../src/log/masks';
import { TaskOutput } from '../../src/log/output';
import { Spool } from '../../src/log/spool';
import { OutputFormatter } from '../../src/log/formatter';

const SEEDED = { seed: 11, numRuns: 1000 };
const BITS = [
  '::',
  ':',
  '##[',
  '#',
  ']',
  '%',
  '%0A',
  '%25',
  ',',
  ';',
  '=',
  ' ',
  '\t',
  '\x85',
  '\n',
  '\r',
  'x',
  '日',
  '🎉',
];
const WORDS = ['error', 'group', 'endgroup', 'set-env', 'add-path', 'stop-commands', 'echo', 'save-state'];
const text = fc.string({ unit: fc.constantFrom(...BITS, ...WORDS), maxLength: 30, size: 'max' });
const commandsIn = (log) => log.split(/[\r\n]/).flatMap((line) => parseCommand(line) ?? []);

function format(bytes, cuts, prefix) {
  const log = new Log(new PassThrough(), { GITHUB_ACTIONS: 'true' });
  const spool = new Spool('');
  const output = new TaskOutput(log.masks, spool, () => {});
  const writer = output.writer();
  const ends = [...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  ends.forEach((end, index) => writer.write(bytes.subarray(ends[index - 1] ?? 0, end)));
  writer.flush();
  const formatter = Object.assign(new OutputFormatter(log, { directory: '/', workspace: '/' }), { prefix });
  return output
    .take()
    .map((chunk) => formatter.format(spool.take(chunk)))
    .join('');
}

test('a command reads back as it was written, on one line', async () => {
  // The runner trims the properties.
  const property = fc.property(
    text,
    text.map((title) => `${title}.`),
    (data, title) => {
      expect(commandsIn(formatCommand('error', data, { title }))).toEqual([
        { name: 'error', properties: { title }, data },
      ]);
    },
  );
  await fc.assert(property, SEEDED);
});

test('only the first ##[ of a line can be a command', () => {
  expect(commandsIn('##[x] ##[error]a\n##[##[error]b\n##[error\nx ##[error]c')).toEqual([
    { name: 'error', properties: {}, data: 'c' },
  ]);
});

test('disarmed text holds no command, and looks the same', async () => {
  const property = fc.property(text, (original) => {
    expect([commandsIn(disarm(original)), disarm(original).replaceAll('\u200b', '')]).toEqual([[], original]);
  });
  await fc.assert(property, SEEDED);
});

test('whatever a task prints, and however reads cut it, only annotations reach the runner', async () => {
  const property = fc.property(
    text,
    fc.array(fc.nat()),
    fc.constantFrom('', '[a] '),
    (printed, cuts, prefix) => {
      const bytes = Buffer.from(printed);
      const formatted = format(bytes, cuts, prefix);
      expect(formatted).toBe(format(bytes, [], prefix));
      expect(commandsIn(formatted).filter(({ name }) => name !== 'error')).toEqual([]);
    },
  );
  await fc.assert(property, SEEDED);
});

test('no part of a secret shows, even where secrets overlap', async () => {
  const word = fc.string({ unit: fc.constantFrom('a', 'b'), minLength: 2, maxLength: 4 });
  const property = fc.property(fc.array(word, { minLength: 1 }), fc.array(word), (secrets, words) => {
    const masks = new Masks(() => {});
    secrets.forEach((secret) => masks.add(secret));
    expect(masks.holds(masks.apply(words.join('')))).toBe(false);
  });
  await fc.assert(property, SEEDED);
  const masks = new Masks(() => {});
  ['abcd', 'cdef'].forEach((secret) => masks.add(secret));
  expect(masks.apply('-abcdef-')).toBe('-***-');
});
