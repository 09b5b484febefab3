// `report`: several jobs' JSON reports become one result, one summary and one comment.
import fs from 'node:fs';
import path from 'node:path';
import { convertPathToPattern, glob } from 'tinyglobby';
import { publishResults } from './publish-results';
import { historyOf } from './load';
import { checkOrigins, latestAttempts, originOf, targetsDigest } from './origin';
import { plural } from '../system/format';
import { slashed } from '../system/paths';
import { messageOf, ConfigError } from '../system/errors';
import type { Report, Result, TaskTexts } from '../report/model';
import { mergeReports, type PlannedLeg } from '../report/merge';
import { readReport } from '../report/read';
import type { Session } from './session';
import type { Settings } from './settings';
import { idsOf, type Matrix, readMatrix } from '../shard/matrix';
import { newRunFolder } from './state';

/** A report holds no task's output: that stays in each leg's own summary. */
const NO_TEXTS: TaskTexts = { failures: new Map(), summaries: new Map() };

export async function report(session: Session): Promise<Result> {
  const { settings, log } = session;
  const matrix = readPlan(settings);
  const files = await findReports(settings);
  const byName = new Map<string, Report>();
  for (const file of files) {
    const name = path.relative(session.workspace, file);
    byName.set(name, readReport(read(file), name));
  }
  const origin = await originOf(session);
  checkOrigins(session, origin, byName);

  const reports = latestAttempts([...byName.values()], matrix);
  if (reports.length < byName.size)
    log.line(
      `Left out ${plural(byName.size - reports.length, 'report')} that a re-run has replaced.`,
      'cyan',
    );
  const planned = matrix && plannedLegs(matrix, reports);
  const merged = log.masks.applyTo(mergeReports(reports, { title: settings.title, planned }));

  for (const shard of merged.missingShards ?? []) log.annotate('error', `Leg ${shard} sent no report.`);
  const unmatched = merged.legs?.filter(({ shard }) => shard === undefined).length;
  if (merged.missingShards && unmatched)
    log.line(`${plural(unmatched, 'report')} had other targets than any leg of this plan.`, 'yellow');
  return publishResults(session, {
    report: { ...merged, origin },
    texts: NO_TEXTS,
    folder: newRunFolder(session.stateDirectory),
    history: await historyOf(session),
  });
}

function readPlan({ plan, root }: Settings): Matrix | undefined {
  if (plan === undefined) return undefined;
  const file = path.resolve(root, plan);
  return readMatrix(fs.existsSync(file) ? read(file) : plan);
}

async function findReports({ reports, plan, root }: Settings): Promise<string[]> {
  const ignore = reports.filter((text) => text.startsWith('!')).map((text) => slashed(text.slice(1)));
  const wanted = reports.filter((text) => !text.startsWith('!'));
  // Only a plan can tell that nothing is missing.
  const strict = plan === undefined;
  if (strict && wanted.length === 0)
    throw new ConfigError('There is nothing to merge. Name the JSON reports, as files, folders or globs.');

  const files = new Set<string>();
  for (const text of wanted) {
    const found = await filesOf(text, root, ignore);
    if (strict && found.length === 0)
      throw new ConfigError(`No report matches "${text}", and there is no plan.`);
    for (const file of found.sort()) files.add(path.normalize(file));
  }
  return [...files];
}

/** A path that exists is no glob, whatever characters it has. A folder is searched for downloaded reports. */
async function filesOf(text: string, root: string, ignore: readonly string[]): Promise<string[]> {
  const options = { cwd: root, absolute: true, expandDirectories: false, ignore };
  const named = path.resolve(root, text);
  if (!fs.existsSync(named)) return glob(slashed(text), options);
  if (!fs.statSync(named).isDirectory()) return [named];
  return glob(`${convertPathToPattern(named)}/**/report.json`, options);
}

function read(file: string): string {
  try {
    return fs.readFileSync(file, 'utf8');
  } catch (error) {
    throw new ConfigError(`${file} cannot be read: ${messageOf(error)}`);
  }
}

/** A leg's targets name only the last of its tasks. The reports tell what those need. */
function plannedLegs({ include }: Matrix, reports: readonly Report[]): PlannedLeg[] {
  const tasks = reports.flatMap((report) => report.tasks);
  const parents = new Map<string, readonly string[]>();
  for (const { id, needs, stdin = [] } of tasks) parents.set(id, [...needs, ...stdin]);
  const skipped = new Set(tasks.filter(({ excused }) => excused === 'skip').map(({ id }) => id));

  return include.map((leg) => {
    const named = new Set(idsOf(leg));
    const ids = new Set(named);
    for (const id of ids) for (const parent of parents.get(id) ?? []) ids.add(parent);
    // Where the plan itself had a `skip`, an earlier job answers for the prerequisites that legs skipped.
    const owed = (id: string): boolean => !leg.skip || !skipped.has(id) || named.has(id);
    return { shard: leg.shard, targets: targetsDigest(leg.targets), tasks: [...ids].filter(owed) };
  });
}
