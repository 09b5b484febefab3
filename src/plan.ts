// `plan`: check the graph and show it. Nothing runs, and nothing is stored.
import { historyOf, load } from './load';
import type { Plan, Result } from './report/model';
import { renderPlanMarkdown, renderPlanText } from './report/plan';
import type { Session } from './session';
import { newRunFolder } from './state';

export async function plan(session: Session): Promise<Result> {
  const { settings, log } = session;
  const [{ graph, notices }, history] = await Promise.all([load(session), historyOf(session)]);
  const tasks = graph.ordered.map(({ id, name, needs, family, stdin }) => ({
    id,
    name,
    needs,
    family,
    level: graph.level(id),
    stdin: stdin.length > 0 ? stdin : undefined,
    expectedMs: history?.timings.get(id)?.durationMs,
  }));
  const shown: Plan = log.masks.applyTo({ title: settings.title, notices, tasks });
  log.line(renderPlanText(shown).trimEnd());
  session.publish({
    result: 'success',
    folder: newRunFolder(session.stateDirectory),
    markdown: () => renderPlanMarkdown(shown),
  });
  return 'success';
}
