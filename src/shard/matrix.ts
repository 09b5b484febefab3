// The job matrix: what a plan hands to its legs, and what a report checks them against.
import { ConfigError } from '../system/errors';
import { formatCount } from '../system/format';

interface MatrixLeg {
  readonly shard: number;
  readonly targets: string;
  /** The plan's own `skip`, if it had one. */
  readonly skip?: string;
}

export interface Matrix {
  readonly include: readonly MatrixLeg[];
}

/**
 * An input is an environment variable, which Linux limits to 128 KiB, and the whole matrix is an input of the
 * report. The margin is for the variable's name and for a leg's context, which comes indented. GitHub's
 * limit on a job's outputs is higher.
 */
const MAX_BYTES = 130_000;
const SEPARATORS = /[\s,]/;

/** @param legs the ids that each leg names */
export function matrixOf(legs: readonly (readonly string[])[], skip: string): Matrix {
  return {
    include: legs.map((ids, index) => ({ shard: index + 1, targets: targetsOf(ids), ...(skip && { skip }) })),
  };
}

/** A package's name, and so its tasks' ids, can hold what other ids cannot. */
function targetsOf(ids: readonly string[]): string {
  const plain = ids.length > 0 && !ids.some((id) => SEPARATORS.test(id) || id.startsWith('['));
  return plain ? ids.join(' ') : JSON.stringify(ids);
}

export function idsOf({ targets }: MatrixLeg): string[] {
  const list = targets.startsWith('[') ? parsed(targets) : undefined;
  return Array.isArray(list) ? list.map(String) : targets.split(SEPARATORS).filter(Boolean);
}

/** The values of a job's matrix context, less those that a plan gave it. */
export function withoutLeg(context: string): unknown {
  const values = parsed(context);
  return isLeg(values) ? { ...values, shard: undefined, targets: undefined } : values;
}

/** Why a workflow could not pass this matrix on, if it could not. */
export function matrixProblem(matrix: Matrix, holdsSecret: (text: string) => boolean): string | undefined {
  const json = JSON.stringify(matrix);
  if (holdsSecret(json))
    return "The matrix would hold a secret's value, and GitHub drops such an output. Rename the task whose id has it.";
  const bytes = Buffer.byteLength(json);
  if (bytes <= MAX_BYTES) return undefined;
  return `The matrix would take ${formatCount(bytes)} bytes, and a workflow can pass on ${formatCount(MAX_BYTES)}. Select fewer tasks with "targets", and give the others a plan of their own.`;
}

export function readMatrix(json: string): Matrix {
  const { include } = Object(parsed(json)) as { include?: unknown };
  if (!Array.isArray(include) || !include.every(isLeg)) {
    throw new ConfigError(
      '"plan" must be the matrix that a plan gave, as JSON or as a file: {"include": [{"shard": 1, "targets": "…"}]}.',
    );
  }
  if (new Set(include.map(({ shard }) => shard)).size < include.length)
    throw new ConfigError('"plan" has two legs with the same "shard".');
  return { include };
}

function isLeg(value: unknown): value is MatrixLeg {
  const { shard, targets } = Object(value) as Record<string, unknown>;
  return Number.isInteger(shard) && typeof targets === 'string';
}

function parsed(json: string): unknown {
  try {
    // Trimming takes off a byte-order mark too.
    return JSON.parse(json.trim());
  } catch {
    return undefined;
  }
}
