import { execFileSync } from 'node:child_process';
import { appendArguments, scriptWithArguments } from '../../src/system/arguments';
import { Project } from '../support/project';
import { testWith } from '../support/tools';

const ARGS = ['--flag', "it's \u2019 $(exit 1) `x` *", 'two\nlines', '"; #'];
const PRINT = `node -p 'JSON.stringify(process.argv.slice(1))' --`;

test.each([
  PRINT,
  `${PRINT}\n`,
  `true && \\\n${PRINT}`,
  `# first\n${PRINT} "$@"\ntrue`,
  `awk '{print $1}' /dev/null; ${PRINT}`,
])('sh gets them as data in %j', (written) => {
  const { script } = scriptWithArguments(written, 'sh', ARGS);
  expect(JSON.parse(execFileSync('sh', ['-c', script]))).toEqual(ARGS);
});

testWith('pwsh')('PowerShell gets them as data', () => {
  const scripts = [
    '& { $global:seen = $MyInvocation.UnboundArguments }',
    'ConvertTo-Json -Compress @($seen, $args)',
  ];
  const project = new Project({
    'a.ps1': scripts.map((text) => scriptWithArguments(text, 'pwsh', ARGS).script).join('\n'),
  });
  const printed = execFileSync('pwsh', ['-NoProfile', project.path('a.ps1')], { encoding: 'utf8' });
  expect(JSON.parse(printed.trim().split('\n').at(-1))).toEqual([ARGS, ARGS]);
});

test.each(['a\nb', 'a # why', 'a &', 'for x in a; do b; done', '(cd a && b)'])(
  '%j cannot ignore them',
  (script) => {
    expect(() => scriptWithArguments(script, 'bash', ['x'])).toThrow('Write "$@" where they belong');
  },
);

test.each([
  ['npm run test', "npm run test '--' '-t'"],
  ['npm test -- --ci', "npm test -- --ci '-t'"],
  ['npm run build && jest', "npm run build && jest '-t'"],
])('%s passes a flag on', (written, script) => {
  expect(scriptWithArguments(written, 'bash', ['-t'])).toEqual({ script, argv: [] });
});

test('cmd gets quoted words, or a refusal', () => {
  expect(appendArguments('jest', ['a & b', 'dir\\'], 'cmd')).toBe('jest "a & b" "dir\\\\"');
  expect(() => appendArguments('jest', ['%PATH%'], 'cmd')).toThrow('cmd cannot pass on');
});
