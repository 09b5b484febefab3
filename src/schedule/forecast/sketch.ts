// A rough schedule that knows only needs, delays and slots. It costs a small part of a real simulation, so a
// search can afford dozens.
import TinyQueue from 'tinyqueue';
import type { Capacity } from '../capacity';
import type { Forecast } from './forecast';

/** Fractions of a slot do not add up exactly. */
const ROUNDING = 1e-9;

/** A step of the forecast, or the delay before one. */
class Stretch {
  readonly children: Stretch[] = [];
  urgency = 0;
  /** In the last pass, counted from where that began. */
  endMs = 0;
  awaited = 0;
  startedAs = 0;

  constructor(
    readonly ms: number,
    readonly slots: number,
    readonly parents: readonly Stretch[],
  ) {
    for (const parent of parents) parent.children.push(this);
  }
}

const byUrgency = (a: Stretch, b: Stretch): number => b.urgency - a.urgency;
const byEnd = (a: Stretch, b: Stretch): number => a.endMs - b.endMs || a.startedAs - b.startedAs;

export class Sketch {
  private readonly byId = new Map<string, Stretch>();
  private readonly all: Stretch[] = [];
  private readonly slots: number;

  /** Begins as the schedule of longest path first. */
  constructor(forecast: Forecast, capacity: Capacity) {
    this.slots = capacity.slots;
    for (const step of forecast.steps.ordered) {
      const [ms, delayMs] = [forecast.stepMs(step), forecast.delayMs(step)];
      const needs = step.needs.flatMap((id) => this.byId.get(id) ?? []);
      const slots = ms === 0 ? 0 : Math.min(capacity.slots, capacity.demand(step).slots);
      const stretch = this.add(ms, slots, delayMs > 0 ? [this.add(delayMs, 0, needs)] : needs);
      stretch.urgency = forecast.pathMs(step);
      this.byId.set(step.id, stretch);
    }
    this.schedule('parents', 'children');
  }

  /** The urgency of each step in the last pass. */
  get order(): Map<string, number> {
    return new Map([...this.byId].map(([id, { urgency }]) => [id, urgency]));
  }

  /** Schedules the graph anew, from either end, beginning with what ended last. Gives the time of the whole. */
  pass(direction: 'forward' | 'backward', jitterMs: () => number): number {
    for (const stretch of this.all) stretch.urgency = stretch.endMs + jitterMs();
    return direction === 'forward'
      ? this.schedule('parents', 'children')
      : this.schedule('children', 'parents');
  }

  private add(ms: number, slots: number, parents: readonly Stretch[]): Stretch {
    const stretch = new Stretch(ms, slots, parents);
    this.all.push(stretch);
    return stretch;
  }

  private schedule(before: 'parents' | 'children', after: 'parents' | 'children'): number {
    const ready = new TinyQueue<Stretch>([], byUrgency);
    const running = new TinyQueue<Stretch>([], byEnd);
    let nowMs = 0;
    let started = 0;
    let free = this.slots + ROUNDING;
    const start = (stretch: Stretch): void => {
      free -= stretch.slots;
      stretch.endMs = nowMs + stretch.ms;
      stretch.startedAs = started++;
      running.push(stretch);
    };
    const offer = (stretch: Stretch): void => (stretch.slots === 0 ? start(stretch) : ready.push(stretch));

    for (const stretch of this.all) {
      stretch.awaited = stretch[before].length;
      if (stretch.awaited === 0) offer(stretch);
    }
    for (;;) {
      for (let first = ready.peek(); first && first.slots <= free; first = ready.peek()) {
        ready.pop();
        start(first);
      }
      const ended = running.pop();
      if (!ended) return nowMs;
      nowMs = ended.endMs;
      free += ended.slots;
      for (const next of ended[after]) if (--next.awaited === 0) offer(next);
    }
  }
}
