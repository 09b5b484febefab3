// Tests that need a program which a contributor may not have.
import { spawnSync } from 'node:child_process';

export const installed = (tool) => spawnSync('sh', ['-c', 'command -v "$1"', 'sh', tool]).status === 0;

/**
 * `test`, or `test.skip` while a tool is missing. Under REQUIRE_TOOLS, which .ci/run sets, a missing
 * tool fails the file instead.
 *
 * @param available how to tell, for what is more than a program on PATH
 */
export function testWith(tool, available = installed) {
  if (available(tool)) return test;
  if (process.env.REQUIRE_TOOLS) throw new Error(`These tests need ${tool}, which is missing.`);
  const skipped = (skip) => (name, body) => skip(`${name} (needs ${tool})`, body);
  return Object.assign(skipped(test.skip), { each: (table) => skipped(test.skip.each(table)) });
}
