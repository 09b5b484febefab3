// Adds to a run's report what the cache has to say, and what observation has shown of the graph's `needs`.
import type { Findings } from '../cache/model';
import type { RunContext } from '../engine/context';
import type { Report } from '../report/model';
import { unusedNeeds } from '../report/unused-needs';
import { valuesRead } from '../schedule/model';

export function withFindings(report: Report, context: RunContext, findings: Findings | undefined): Report {
  if (!findings) return report;
  const { graph, environments } = context;
  const { notices, races, readFrom } = findings;
  const ran = new Set(report.tasks.filter(({ attempts }) => attempts > 0).map(({ id }) => id));
  const passedSomething = (id: string, need: string): boolean => {
    const used = new Set([...(readFrom?.get(id) ?? []), ...valuesRead(graph.get(id))]);
    const mayHaveGiven = (ancestor: string): boolean => {
      const { env, path } = environments.valuesOf(ancestor);
      const isUnseen = ran.has(ancestor) && !readFrom?.has(ancestor);
      return used.has(ancestor) || isUnseen || path.length + Object.keys(env).length > 0;
    };
    return !readFrom?.has(id) || [...graph.withAncestors([need])].some(mayHaveGiven);
  };
  const unused = readFrom ? unusedNeeds(report.tasks, passedSomething) : [];
  return {
    ...report,
    notices: [...report.notices, ...notices],
    races: races.length > 0 ? races : undefined,
    unusedNeeds: unused.length > 0 ? unused : undefined,
  };
}
