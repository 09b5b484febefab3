// Installed dependencies are ordinary files.
import { Project, temporaryFolder } from '../../support/project';
import { FIRST } from '../support';
import { Checkout, observed } from './support';

// It lays packages out as pnpm does, from a lockfile with a name and a version on each line.
const INSTALL = `
while read name version; do
  folder=.pnpm/$name@$version/node_modules/$name
  mkdir -p node_modules/$folder
  echo $version > node_modules/$folder/index.js
  ln -sfn $folder node_modules/$name
done < lock`;

function project(install = {}) {
  const reader = (name) => ({
    needs: 'install',
    run: `cat node_modules/${name}/index.js > ${name}.log`,
    cache: true,
  });
  return Checkout.of(
    { install: { run: INSTALL, 'on-demand': true, ...install }, a: reader('left'), b: reader('right') },
    { lock: 'left 1\nright 1\n', 'README.md': '' },
  );
}

observed.each([
  ['with', { inputs: 'lock' }],
  ['without', {}],
])('a bump reruns only its readers, and a cached job installs nothing, %s `inputs`', async (_, install) => {
  const origin = project(install);
  const job = async (changes?) => {
    const checkout = origin.clone(changes);
    const { a, b } = await checkout.verdicts();
    return { a, b, installed: checkout.exists('node_modules'), left: checkout.read('left.log') };
  };
  expect(await job()).toEqual({ a: FIRST, b: FIRST, installed: true, left: '1\n' });
  expect(await job({ 'README.md': 'More' })).toEqual({ a: 'hit', b: 'hit', installed: false, left: '1\n' });
  expect(await job({ lock: 'left 2\nright 1\n' })).toEqual({
    a: 'left changed',
    b: 'hit',
    installed: true,
    left: '2\n',
  });
  expect(await job()).toEqual({ a: 'hit', b: 'hit', installed: false, left: '2\n' });
});

observed('a cached install is restored only when a task has to run', async () => {
  const origin = project({ cache: true });
  expect(await origin.clone().verdicts()).toEqual({ install: FIRST, a: FIRST, b: FIRST });
  const idle = origin.clone();
  expect(await idle.verdicts()).toMatchObject({ a: 'hit', b: 'hit' });
  expect(idle.exists('node_modules')).toBe(false);

  const graph = JSON.parse(origin.read('dagrun.yml'));
  graph.a.run += '; true';
  const busy = origin.clone({ 'dagrun.yml': graph });
  expect(await busy.verdicts()).toEqual({ install: 'hit', a: expect.stringContaining('changed'), b: 'hit' });
  expect(busy.read('node_modules/left/index.js')).toBe('1\n');
  expect(await origin.clone({ lock: 'left 2\nright 1\n' }).verdicts()).toMatchObject({
    install: 'lock changed',
    b: 'hit',
  });
});

observed('an install that writes outside the checkout is not stored', async () => {
  const origin = project({ run: `${INSTALL}; mkdir -p ~/browsers; echo > ~/browsers/chrome`, cache: true });
  origin.env.HOME = temporaryFolder();
  expect((await origin.verdicts()).refusal).toContain(
    'it changed ~/browsers/chrome, which a hit would not do',
  );
});

observed.each(['pypoetry/virtualenvs', 'envs'])('the dependencies in ~/.cache/%s count', async (folder) => {
  const module = `.cache/${folder}/app/lib/site-packages/tool.py`;
  const home = new Project({ [module]: 'old' });
  const checkout = Checkout.of(`cat ~/${module}`, {}, { HOME: home.dir, XDG_CACHE_HOME: '' });
  expect(await checkout.verdict()).toBe(FIRST);
  home.write({ [module]: 'new' });
  expect(await checkout.verdict()).toBe(`~/${module} changed`);
});
