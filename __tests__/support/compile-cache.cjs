// Preloaded into dagrun by the tests, which start it hundreds of times. It spares V8 compiling the same bundle each time.
// Node 22 has this built in, as NODE_COMPILE_CACHE.
const { hash } = require('node:crypto');
const fs = require('node:fs');
const Module = require('node:module');
const path = require('node:path');
const { Script } = require('node:vm');

const FOLDER = path.join(__dirname, '../../node_modules/.cache/dagrun-tests');

Module.prototype._compile = function (source, filename) {
  const file = path.join(FOLDER, hash('sha1', process.version + source));
  const cachedData = fs.existsSync(file) ? fs.readFileSync(file) : undefined;
  const script = new Script(Module.wrap(source.replace(/^#!.*/, '')), { filename, cachedData });
  const main = script.runInThisContext();
  main.call(
    this.exports,
    this.exports,
    Module.createRequire(filename),
    this,
    filename,
    path.dirname(filename),
  );
  if (cachedData) return;
  fs.mkdirSync(FOLDER, { recursive: true });
  const draft = `${file}.${process.pid}`;
  fs.writeFileSync(draft, script.createCachedData());
  fs.renameSync(draft, file);
};
