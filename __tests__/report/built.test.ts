// Reports of real runs, through dist/.
import fs from 'node:fs';
import { readReport } from '../../src/report/read';
import { Project } from '../support/project';
import { testWith } from '../support/tools';
import { diagrams, gfm } from './support';

test('the Action writes the errors, the graph and the tasks’ own summaries, in that order', async () => {
  const { summary, outputs } = await new Project().action({
    tasks: `
      notes: echo '**42** tests' >> "$GITHUB_STEP_SUMMARY"
      build: printf '\\033[31merror\\033[0m in a.ts\\n'; exit 3
      test: { needs: build, run: 'true' }`,
  });
  expect(summary).toMatch(/^## ❌ build: failed\n/);
  expect(summary).toMatch(
    /#### ❌ `build`\n\n\*\*Why:\*\* exit code 3 · .*\n\n```text\nerror in a\.ts\n```\n\n\*\*Skipped because of it:\*\* `test`\n\n### Tasks by level\n/,
  );
  expect(diagrams(summary)[0]).toContain('t2("⏭️ test"):::skipped');
  expect(summary).toMatch(/### From `notes`\n\n\*\*42\*\* tests\n$/);

  const { traceEvents } = JSON.parse(fs.readFileSync(outputs.trace, 'utf8'));
  expect(traceEvents.flatMap(({ ph, name }) => (ph === 'X' ? name : [])).sort()).toEqual(['build', 'notes']);
});

test('a report with every kind of result reads back, and its path goes through a service', async () => {
  const project = new Project(`
    db: { service: true, ready: { log: up }, run: 'echo up; sleep 600' }
    flaky: { needs: db, retry: 1, run: 'test -e seen || { touch seen; exit 1; }' }
    allowed: { needs: flaky, continue-on-error: true, run: 'kill -9 $$' }
    slow: { needs: allowed, timeout: 50ms, run: sleep 600 }
    blocked: { needs: slow, run: 'true' }
    earlier: 'true'
  `);
  const { report, summary } = await project.run(['--skip', 'earlier']);
  expect(readReport(JSON.stringify(report), 'report.json')).toEqual(report);
  expect(report.criticalPath).toEqual(['db', 'flaky', 'allowed', 'slow']);
  expect(summary).toContain(
    '❌ 1 failed · ⚠️ 1 failed (allowed) · ⏭️ 1 skipped · 🔁 1 flaky · ✅ 1 passed · 💤 1 not run',
  );
});

testWith('cmark-gfm')('a name and output full of markup stay text', async () => {
  const text = '| `end` <script>alert("x")</script> </details>';
  const project = new Project({
    'dagrun.yml': { end: { name: text, run: 'cat output; exit 1' } },
    output: `\`\`\`\n${text}\n`,
  });
  const html = gfm((await project.run()).summary);
  const escaped = '| `end` &lt;script&gt;alert(&quot;x&quot;)&lt;/script&gt; &lt;/details&gt;';
  expect(html).toContain(`<code class="language-text">\`\`\`\n${escaped}\n</code>`);
  expect(html).toContain(`<td align="left"><code>${escaped}</code> (<code>end</code>)</td>`);
});
