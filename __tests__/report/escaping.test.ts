import { stripVTControlCharacters } from 'node:util';
import * as fc from 'fast-check';
import { renderComment } from '../../src/report/comment';
import { mermaidText } from '../../src/report/summary/mermaid';
import { renderPlanMarkdown } from '../../src/report/plan';
import { renderSummary } from '../../src/report/summary/summary';
import { testWith } from '../support/tools';
import { FAILED, failuresOf, gfm, HOSTILE, hostileText, NO_TEXTS, report, scheduled, task } from './support';

const parsed = testWith('cmark-gfm');
const squeezed = (text) => stripVTControlCharacters(text).replace(/\s/g, '');
const ENTITIES = { '&lt;': '<', '&gt;': '>', '&quot;': '"', '&amp;': '&' };
const textOf = (html) => html.replace(/<[^>]*>/g, '').replace(/&\w+;/g, (entity) => ENTITIES[entity]);
const outsideCode = (html) => html.replace(/<code[^>]*>[^<]*<\/code>/g, ' ');
const skeleton = (html) => outsideCode(html).match(/<[^>]*>/g);

const inThrees = (pieces) => pieces.flatMap((_, at) => (at % 3 ? [] : [[pieces.slice(at, at + 3).join('')]]));

/** Each kind of Markdown, with the text in every place where a user's can be. */
function documents(text) {
  const [a, b, words] = [`a${text}`, `${text}b`, `${text} z`];
  const tasks = scheduled([
    task(a, { name: words, cache: { miss: words }, note: words }),
    task(b, { ...FAILED, needs: [a], reason: words }),
    task('c', { needs: [b] }),
  ]);
  const run = report(tasks, { title: words, notices: [words] });
  return [
    renderSummary(run, { ...NO_TEXTS, failures: failuresOf([[b, words]]) }),
    renderPlanMarkdown({ ...run, legs: [{ shard: 1, tasks: [a, b] }] }),
    renderComment(run, { baseline: new Map() }),
  ].join('\n');
}

parsed('text changes no structure, is shown as typed, and is nothing that GitHub would act on', async () => {
  const plain = gfm(documents('QQ'));
  await fc.assert(
    fc.property(hostileText, (text) => {
      const html = gfm(documents(text));
      expect(skeleton(html)).toEqual(skeleton(plain));
      for (const form of [`a${text}`, `${text}b`, `${text} z`])
        expect(squeezed(textOf(html))).toContain(squeezed(form));
      expect(textOf(outsideCode(html))).not.toMatch(/[@#$]|:\w+:|GH-\d|\bdeadbeef1\b/);
    }),
    // Every piece comes up once, beside two others. The random texts mix them.
    { seed: 1, numRuns: 70, examples: inThrees(HOSTILE) },
  );
});

parsed('more backticks than the parser counts do not end a fence or a span', () => {
  expect(skeleton(gfm(documents(`\n${'`'.repeat(300)}\n<b>`)))).toEqual(skeleton(gfm(documents('QQ'))));
});

test('a Mermaid label holds no syntax, and decodes to the name', async () => {
  await fc.assert(
    fc.property(hostileText, (name) => {
      fc.pre(name.length <= 80);
      const label = mermaidText(name);
      expect(label.replace(/#\d+;/g, '')).toMatch(/^[\p{L}\p{N} ./,@+=_-]*$/u);
      expect(label).not.toMatch(/direction |^[+-]|\. /);
      const decoded = label.replace(/#(\d+);/g, (_, point) => String.fromCodePoint(point));
      expect(decoded).not.toMatch(/\$\$|:fa-|ﬂ°|¶ß/);
      expect(squeezed(decoded.replaceAll('\u200b', ''))).toBe(squeezed(name));
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test('a secret in a name is whole or absent, so that the runner can mask it', () => {
  const secrets = ['ghp_Q7x9Q7x9Q7x9', 'Q7x9-_Q7x9--Q7x9.Q7x9', 'Q7x9+/Q7x9==', `pat_${'Q7x9'.repeat(22)}`];
  for (const secret of secrets) {
    for (const padding of secret.includes('/') ? [0] : [0, 15, 25, 45]) {
      const name = `${'a '.repeat(padding)}${secret}${' b'.repeat(padding)}`;
      expect(documents(` ${name} `).replaceAll(secret, '***')).not.toContain('Q7x9');
    }
  }
  const name = 'correct horse_battery staple';
  const summary = renderSummary(report([task('a', { name }), task('b')], { title: name }), NO_TEXTS);
  expect(summary.replaceAll(name, '***')).not.toContain('horse');
});

describe("a task's own summary", () => {
  const followed = (text) => {
    const summaries = new Map([
      ['a', text],
      ['b', 'next'],
    ]);
    return renderSummary(report([]), { ...NO_TEXTS, summaries });
  };

  test('passes unchanged', () => {
    const text = '> [!NOTE]\n> a | b\n\n<details><summary>More</summary>\n\n```js\n\tx\n```\n\n</details>';
    expect(followed(text)).toContain(`### From \`a\`\n\n${text}\n\n`);
  });

  parsed.each(['````md\n```\n````', '- ```js\n  x\n  ```', '```x``` y', '~~~\n```\n~~~', '```js\nleft open'])(
    'looks as it would alone: %j',
    (text) => {
      const shown = gfm(followed(text)).replace(/<!--[^]*?-->(<\/\w+>)*\n/g, '');
      expect(shown).toContain(`</h3>\n${gfm(text)}<h3>`);
    },
  );

  test('has its open tags closed, tables first', () => {
    expect(followed('<details><b>x</b><table><td><a href="y">z<br>')).toContain(
      '--></table></a></td></details>',
    );
  });

  parsed('cannot swallow the next one', async () => {
    const pieces = [
      '```',
      '````js',
      '~~~',
      '  ```',
      '- a',
      '> ',
      '\n',
      '\n',
      '\n\n',
      '\r',
      '<details>',
      '<!--',
      '<pre>',
      '<script>',
      '<?',
      '<![CDATA[',
      'text',
    ];
    await fc.assert(
      fc.property(fc.array(fc.constantFrom(...pieces)), (text) => {
        const shown = gfm(followed(text.join(''))).replace(/<!--[^]*?(-->|$)/g, '');
        expect(shown).toMatch(/<h3>From <code>b<\/code><\/h3>\n<p>next<\/p>\n$/);
      }),
      { seed: 1, numRuns: 80 },
    );
  });
});
