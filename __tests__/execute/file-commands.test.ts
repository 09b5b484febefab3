import * as fc from 'fast-check';
import { outputsOf, parsePairs } from '../../src/execute/file-commands';

const SEEDED = { seed: 3, numRuns: 1000 };
const text = fc.string({ unit: fc.constantFrom('a', 'B', '=', '<', '<<', '\n', '\r', ' ', 'EOF', '日') });

test.each([
  [
    'a=1\n\nb= 2 \r\n',
    [
      ['a', '1'],
      ['b', ' 2 \r'],
    ],
  ],
  ['a=x<<y', [['a', 'x<<y']]],
  ['a<<x=y\n1\n\n2\nx=y', [['a', '1\n\n2']]],
  ['a<< E\nE\n E\n', [['a', 'E']]],
  ['a<<E\nE\n', [['a', '']]],
])('%j is read as the runner reads it', (file, pairs) => {
  expect(parsePairs(file)).toEqual({ pairs });
});

test.each([
  ['a=1\n  \n', /^line 2 is neither/],
  ['a=1\nb<<E\nvalueE\n', /^line 2 opens a value that no line closes/],
  ['a=1\nb<<\n', /^line 2 has no delimiter/],
  ['a=1\n=2', /^line 2 has no name/],
])('%j is a mistake, and what came before it counts', (file, mistake) => {
  expect(parsePairs(file)).toEqual({ pairs: [['a', '1']], mistake: expect.stringMatching(mistake) });
});

test('any value survives a delimiter that it does not hold', async () => {
  const pairs = fc.array(fc.tuple(fc.stringMatching(/^\w+$/), text));
  const write = ([name, value]) => `${name}<<END\n${value}\nEND\n`;
  await fc.assert(
    fc.property(pairs, (list) => void expect(parsePairs(list.map(write).join(''))).toEqual({ pairs: list })),
    SEEDED,
  );
});

test('a mistake in any text is the first, at a line that exists', async () => {
  const property = fc.property(text, (file) => {
    const { pairs, mistake } = parsePairs(file);
    const line = mistake ? Number(/\d+/.exec(mistake)[0]) : Infinity;
    expect(
      parsePairs(
        file
          .split('\n')
          .slice(0, line - 1)
          .join('\n'),
      ),
    ).toEqual({ pairs });
  });
  await fc.assert(property, SEEDED);
});

test('output names ignore case, and any name is only a name', () => {
  expect(
    Object.entries(
      outputsOf([
        ['V', '1'],
        ['v', '2'],
        ['__proto__', 'x'],
      ]),
    ),
  ).toEqual([
    ['v', '2'],
    ['__proto__', 'x'],
  ]);
});
