// The least that a program in Node can do for a graph file: parse it, and have resident shells run its scripts in
// file order. Tasks get no files, pipe, variables or checks, and nothing is reported.
const { spawn } = require('node:child_process');
const { readFileSync } = require('node:fs');
const { parseDocument } = require('yaml');

// The library asks process.env about every token, which a plain object answers faster.
process.env = { ...process.env };
const { contents } = parseDocument(readFileSync('dagrun.yml', 'utf8'), {
  schema: 'failsafe',
  uniqueKeys: false,
});
const scripts = contents.items.map(({ value }) => value.get('run')).reverse();

for (let slot = 0; slot < Number(process.argv[2]); slot++) {
  const { stdin, stdout } = spawn('sh', [], { stdio: ['pipe', 'pipe', 'inherit'] });
  const next = () => (scripts.length > 0 ? stdin.write(`${scripts.pop()} >&2; echo\n`) : stdin.end());
  stdout.on('data', next);
  next();
}
