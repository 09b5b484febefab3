// Random graphs of shell scripts, and random histories of a checkout in which they run.
//
// A script reads sources and its ancestors' files, and writes names that start with its id. It never reads its own
// earlier outputs, so an uncached run has one right answer however its tasks interleave.
import * as fc from 'fast-check';

const pick = fc.constantFrom;
const weighted = (...choices) => fc.oneof(...choices.map(([weight, arbitrary]) => ({ weight, arbitrary })));
const index = fc.nat(11);

export const at = (list, position) => list[position % list.length];

export const SOURCES = ['src/a', 'src/b', 'src/sub/a', 'src/sub/c', 'conf/a'];

/** Each prints what it learns of a file or its folder. */
const READS = {
  read: (file) => `cat ${file} || echo none`,
  probe: (file) => `[ -e ${file} ] && echo there || echo missing`,
  size: (file) => `[ -s ${file} ] && echo full || echo empty`,
  mode: (file) => `[ -x ${file} ] && echo program || echo plain`,
  list: (file, folder, prefix) => `echo ${folder}/${prefix}*`,
  readAll: (file, folder, prefix) => `cat ${folder}/${prefix}* ${folder}/${prefix}*/* || true`,
  changeFolder: (file, folder) => `(cd ${folder} && cat "$OLDPWD"/${file} ../conf/a) || true`,
  throughLink: () => 'cat current/a current/../a || true',
  variable: () => 'echo "${FLAVOUR-unset}"',
  program: () => 'stamp',
  tag: () => 'git tag',
};

/** Each leaves `$seen` in some form, under names that start with `out`. */
const WRITES = {
  plain: (out) => `echo "$seen" > ${out}.txt`,
  rename: (out) => `echo "$seen" > ${out}.tmp; mv ${out}.tmp ${out}.moved`,
  remove: (out) => `echo "$seen" > ${out}.tmp; cat ${out}.tmp > ${out}.kept; rm ${out}.tmp`,
  symlink: (out, name) => `echo "$seen" > ${out}.target; ln -sfn ${name}.target ${out}.link`,
  hardLink: (out) => `echo "$seen" > ${out}.one; ln -f ${out}.one ${out}.two`,
  program: (out) => `echo "$seen" > ${out}.sh; chmod +x ${out}.sh`,
  hashedName: (out) => `echo "$seen" > ${out}.\${#seen}.txt`,
  mirror: (out) => `: > ${out}.done; for f in src/*; do [ ! -f $f ] || cat $f > ${out}.\${f#src/}.copy; done`,
  changeFolder: (out) => `mkdir -p ${out}.in/empty; (cd ${out}.in; echo "$seen" > ./empty/../x)`,
  clean: (out) => `rm -rf ${out}.all; mkdir ${out}.all; echo "$seen" > ${out}.all/\${#seen}`,
  movedFolder: (out) =>
    `mkdir -p ${out}.new; echo "$seen" > ${out}.new/x; rm -rf ${out}.dir; mv ${out}.new ${out}.dir`,
  index: (out) => `echo "$seen" ${out}.mine* > ${out}.index`,
  publish: (out) => `echo "$seen" > ${out}.txt; chmod -f a+r ${out}.*`,
};

const FORMAT = 'for f in src/*; do [ ! -f $f ] || sed -i s/33/3/ $f; done';
const TIDY = `rm -f {out?,shared,gen}/*.{kept,copy,sh}
for f in {out?,shared,gen}/*.{moved,target}; do [ ! -f $f ] || sed -i s/22/2/ $f; done`;

const task = fc.record({
  needs: fc.uniqueArray(index, { maxLength: 2 }),
  reads: fc.array(fc.record({ how: pick(...Object.keys(READS)), from: index, file: index }), {
    minLength: 1,
    maxLength: 3,
  }),
  writes: fc.uniqueArray(pick(...Object.keys(WRITES)), { maxLength: 4 }),
  // Git ignores all of these but `gen`.
  folder: pick('own', 'own', 'shared', 'gen'),
  cache: pick(true, true, true, true, false),
  declares: fc.boolean(),
  checks: pick(false, false, true),
});

const graph = fc.record({
  tasks: fc.array(task, { minLength: 3, maxLength: 5 }),
  install: pick(undefined, 'installs', 'builds too'),
  // These change other files than their own, which only observation can follow.
  formats: fc.boolean(),
  tidies: fc.boolean(),
  cachesInstall: fc.boolean(),
});

const step = (name, ...args) => fc.tuple(fc.constant(name), ...args);
const source = pick(...SOURCES);
const edit = step('edit', source, pick('1\n', '22\n', '33\n', '', 'bad\n'));
const saveAmongOutputs = step('saveAmongOutputs', index, pick('mine.txt', 'mine.log', 'mine/notes'));
const editGenerated = step('editGenerated', fc.nat(99));

const change = weighted(
  [5, edit],
  [3, step('revert')],
  [3, step('freshCheckout')],
  [3, saveAmongOutputs],
  [2, editGenerated],
  [1, step('removeGenerated', fc.nat(99))],
  [1, step('remove', source)],
  [1, step('rename', source, source)],
  [1, step('chmod', source, pick(0o644, 0o755))],
  [1, step('link', pick('src', 'src/sub', 'conf'))],
  [1, step('setVariable', pick(undefined, '', 'x'))],
  [1, step('replaceProgram', pick(1, 2))],
  [1, step('tag')],
  [2, step('edit', fc.constant('lock'), pick('1\n', '2\n'))],
);

/** What happens while one task waits, between two of its steps. */
const interruption = fc.record({
  task: index,
  point: pick('start', 'read', 'end'),
  changes: fc.array(weighted([3, edit], [2, saveAmongOutputs], [1, editGenerated]), {
    minLength: 1,
    maxLength: 2,
  }),
  otherRun: pick(undefined, undefined, 'true', 'false'),
  isUndone: fc.boolean(),
  allMiss: pick(true, true, false),
  afterwards: pick([], [['revert']], [['freshCheckout']], [['revert'], ['freshCheckout']]),
});

const round = fc.record({
  target: weighted([3, fc.constant(undefined)], [1, index]),
  changes: fc.array(change, { minLength: 1, maxLength: 4 }),
  interruption: weighted([2, fc.constant(undefined)], [1, interruption]),
});

export const CASE = fc.record({
  graph,
  usersFiles: fc.array(saveAmongOutputs, { maxLength: 3 }),
  rounds: fc.array(round, { minLength: 4, maxLength: 4 }),
});

/** Waits if the test asks for it. That goes through the state folder, which is no task's input. */
function pause(id, point) {
  const hold = `"$DAGRUN_DIR"/hold-${id}-${point}`;
  return `if [ -e ${hold} ]; then rm ${hold}; echo wait''ing; until [ -e "$DAGRUN_DIR"/go ]; do sleep 0.01; done; fi`;
}

/** The text of `dagrun.yml` as a value, where each task writes, and which can be a run's only target. */
export function build({ tasks, install, formats, tidies, cachesInstall }, isObserved) {
  const places = tasks.map(({ folder }, n) => ({
    id: `t${n}`,
    folder: folder === 'own' ? `out${n}` : folder,
  }));
  const definitions = {};
  const first = formats && isObserved ? ['format'] : [];
  if (first.length > 0) definitions.format = { run: FORMAT, cache: true };
  for (const [n, { needs, reads, writes, folder, cache, declares, checks }] of tasks.entries()) {
    const { id, folder: home } = places[n];
    const parents = [...new Set(n === 0 ? [] : needs.map((position) => places[position % n]))];
    const writers = parents.filter((parent) => tasks[places.indexOf(parent)].writes.length > 0);
    const learn = reads.map(({ how, from, file }) => {
      const parent = [...writers, ...writers][from % (2 * writers.length + 1)];
      if (!parent) return READS[how](at(SOURCES, file), at(['src', 'src/sub', 'conf'], file), '');
      const name = at(['txt', 'link', 'sh', 'mine.txt', 'dir/x', 'moved'], file);
      return READS[how](`${parent.folder}/${parent.id}.${name}`, parent.folder, `${parent.id}.`);
    });
    const steps = [
      `seen=$(exec 2>/dev/null; ${[...learn, ...(install ? ['cat node_modules/dep/index'] : [])].join('; ')})`,
      [
        ...(writes.length > 0 ? [`mkdir -p ${home}`] : []),
        ...writes.map((how) => WRITES[how](`${home}/${id}`, id)),
      ].join('\n'),
    ];
    if (install && n === 0) {
      definitions.install = {
        needs: first,
        run: [
          'rm -rf node_modules; mkdir -p node_modules/.store; cat lock > node_modules/.store/index',
          'ln -s .store node_modules/dep',
          ...(install === 'builds too' ? steps : []),
          pause('install', 'end'),
        ].join('\n'),
        inputs: isObserved && !declares ? undefined : 'lock',
        'on-demand': true,
        cache: (cachesInstall && isObserved) || undefined,
      };
    }
    const outputs = writes.length === 0 ? undefined : folder === 'own' ? `${home}/**` : `${home}/${id}.*`;
    definitions[id] = {
      needs: [...(install ? ['install'] : first), ...parents.map((parent) => parent.id)],
      run: [
        pause(id, 'start'),
        steps[0],
        pause(id, 'read'),
        steps[1],
        pause(id, 'end'),
        checks ? '[[ $seen != *bad* ]]' : '',
      ].join('\n'),
      outputs: declares || !isObserved ? outputs : undefined,
      // Without observation, an uncached ancestor has to say something of its files.
      inputs: !cache && !outputs ? [] : undefined,
      cache: cache || undefined,
    };
  }
  if (tidies && isObserved) {
    definitions.tidy = { needs: places.map(({ id }) => id), run: TIDY, cache: true };
    definitions.deploy = { needs: ['tidy'], run: 'true' };
  }
  // A dormant install builds nothing, so the task whose work it does has to be among those that run.
  const targets = install === 'builds too' ? ['t0'] : places.map(({ id }) => id);
  return { definitions, places, targets };
}
