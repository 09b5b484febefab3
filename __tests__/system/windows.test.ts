// The rules for Windows, as far as other systems can check them. platforms.yml checks them on Windows itself.
import {
  commandFileText,
  findGitBashProcesses,
  programFiles,
  scriptPath,
  scriptText,
  throughCmd,
  variableName,
} from '../../src/system/windows';
import { Project } from '../support/project';

test('names of variables ignore case', () => {
  expect([true, false].map((windows) => variableName({ Path: 'x' }, 'PATH', windows))).toEqual([
    'Path',
    'PATH',
  ]);
});

test.each([
  ['pwsh', ['pwsh.exe', 'pwsh.cmd']],
  ['python3.12', ['python3.12.exe', 'python3.12.cmd']],
  ['npm.CMD', ['npm.CMD']],
])('the program %s may be %j', (name, files) => {
  expect(programFiles(name, { PathExt: '.EXE;.CMD;' }, true)).toEqual(files);
});

test('scripts and their files are written and read as the shells there need', () => {
  expect(scriptText('a\nb\r\n', true)).toBe('a\r\nb\r\n');
  expect(scriptPath('D:\\a\\s.sh', 'bash', true)).toBe('D:/a/s.sh');
  expect(scriptPath('D:\\s.cmd', 'cmd', true)).toBe('D:\\s.cmd');
  expect(commandFileText(Buffer.from('\ufeffv=é\r\n', 'utf16le'), true)).toBe('v=é\n');
});

test('a batch file is started through cmd.exe, with its arguments as text', () => {
  expect(throughCmd('C:\\a b\\tsx.CMD', ['x & y', 'say "hi"', 'D:\\'], true)).toEqual({
    argv: ['cmd.exe', '/d', '/s', '/c', '""C:\\a b\\tsx.CMD" "x & y" "say ""hi""" "D:\\\\""'],
    verbatim: true,
  });
  expect([throughCmd('node.exe', [], true), throughCmd('odd.cmd', [], false)]).toEqual([
    undefined,
    undefined,
  ]);
});

(process.platform === 'linux' ? test : test.skip)("Git Bash lists a task's whole process group", async () => {
  const entry = (pid, pgid, ...variables) => ({
    [`${pid}/pgid`]: `${pgid}\n`,
    [`${pid}/winpid`]: `${pid}00\n`,
    [`${pid}/environ`]: variables.map((variable) => `${variable}\0`).join(''),
  });
  const marks = ['DAGRUN_EVENTS=D:\\a b\\events', 'DAGRUN_TASK=web[*]'];
  const proc = new Project({
    ...entry(1, 1, ...marks),
    ...entry(2, 1),
    ...entry(11, 11, marks[0], 'DAGRUN_TASK=web[*]2'),
    ...entry(12, 12, marks[1]),
  });
  expect(await findGitBashProcesses('/bin/bash', marks, proc.dir)).toEqual([100, 200]);
  expect(await findGitBashProcesses('/bin/bash', ['NONE=1'], proc.dir)).toEqual([]);
});
