// `plan`: check the graph, show it, and split it for a job matrix. Nothing runs, and nothing is stored.
import type { Loaded } from '../graph/load';
import { historyOf, load } from './load';
import { MACHINE } from '../system/machine';
import { joinParts } from '../system/format';
import { ConfigError } from '../system/errors';
import type { Plan, PlannedTask, Result } from '../report/model';
import { renderPlanMarkdown, renderPlanText } from '../report/plan';
import { estimateRun } from '../schedule/forecast/simulate';
import type { Session } from './session';
import { dormantProblem } from './checks';
import { cacheNotes } from './predict-cache';
import { dormantTasks, idleTasks } from '../shard/idle';
import { type Matrix, matrixOf, matrixProblem } from '../shard/matrix';
import { type Request, type Split, split } from '../shard/split';

export async function plan(session: Session): Promise<Result> {
  const { settings, log } = session;
  const [loaded, history] = await Promise.all([load(session), historyOf(session)]);
  const { notes, hits, files } = await cacheNotes(session, loaded);
  if (session.cancel.aborted) return 'cancelled';

  const request: Request = {
    shards: settings.shards,
    concurrency: settings.concurrency,
    machine: MACHINE,
    timings: history?.timings ?? new Map(),
    skipped: loaded.skipped,
    woken: loaded.woken,
    hits,
  };
  const parts = split(loaded.graph, request);
  // With no legs, no later job would notice that nothing ran.
  const dormant = dormantProblem(loaded, settings);
  if (dormant !== undefined && settings.shards > 1) throw new ConfigError(dormant);
  const { matrix, notices } = toMatrix(session, parts);
  const shown = log.masks.applyTo<Plan>({
    title: settings.title,
    notices: [...loaded.notices, ...parts.notices, ...notices, ...(dormant ? [dormant] : [])],
    ...describe(loaded, request, parts, notes),
    files,
  });

  log.line(renderPlanText(shown).trimEnd());
  session.publish({ result: 'success', summary: () => renderPlanMarkdown(shown), matrix });
  return 'success';
}

/** A matrix that GitHub would not take is an error only if `shards` asked for one. */
function toMatrix({ settings, log }: Session, parts: Split): { matrix?: Matrix; notices: string[] } {
  const matrix = matrixOf(
    parts.legs.map(({ targets }) => targets),
    settings.skip,
  );
  const problem = parts.problem ?? matrixProblem(matrix, (text) => log.masks.holds(text));
  if (problem === undefined) return { matrix, notices: [] };
  if (settings.shards > 1) throw new ConfigError(problem);
  return { notices: [`This plan gives no job matrix. ${problem}`] };
}

function describe(
  { graph }: Loaded,
  { shards, timings, concurrency, machine, skipped, hits }: Request,
  { legs, leftOut }: Split,
  notes: ReadonlyMap<string, string>,
): Pick<Plan, 'tasks' | 'estimate' | 'legs'> {
  const spared = new Set([...skipped, ...hits]);
  const estimate = estimateRun(graph, timings, concurrency, machine, spared);
  const noteOn = (id: string): string | undefined => {
    if (skipped.has(id)) return 'named in skip';
    const absence = shards > 1 ? leftOut.get(id) : undefined;
    if (absence !== undefined) return `in no leg: ${absence}`;
    const { condition } = graph.get(id);
    // Unlike a step, a skipped task takes those that need it along.
    const reach = graph.children(id).length > 0 ? ', or else all that needs it is skipped too' : '';
    return joinParts([condition && `only if ${condition.source}${reach}`, notes.get(id)]) || undefined;
  };
  const dormant = new Set(
    dormantTasks(graph, new Set([...idleTasks(graph, skipped).reasons.keys(), ...hits])),
  );
  const whySpared = (id: string): PlannedTask['spared'] =>
    skipped.has(id) ? 'skip' : dormant.has(id) ? 'on-demand' : hits.has(id) ? 'cached' : undefined;
  const tasks = graph.ordered.map(({ id, name, needs, family, stdin }) => ({
    id,
    name,
    needs,
    family,
    level: graph.level(id),
    stdin: stdin.length > 0 ? stdin : undefined,
    expectedMs: spared.has(id) ? undefined : timings.get(id)?.durationMs,
    note: noteOn(id),
    spared: whySpared(id),
  }));
  // Without any measurement, the legs' times only count tasks.
  const numbered = legs.map((leg, index) => ({
    shard: index + 1,
    tasks: leg.tasks,
    expectedMs: estimate && leg.expectedMs,
  }));
  return { tasks, estimate, legs: shards > 1 ? numbered : undefined };
}
