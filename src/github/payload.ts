// The webhook payload of the event that started the workflow.
import fs from 'node:fs';
import type { Variables } from '../system/variables';
import { messageOf, ConfigError } from '../system/errors';

/** The parts that we read. Each event has only some of them. */
interface Payload {
  readonly repository?: { readonly id?: number; readonly default_branch?: string };
  readonly pull_request?: {
    readonly number?: number;
    readonly base?: { readonly sha?: string };
    readonly head?: { readonly sha?: string };
  };
  readonly issue?: { readonly number?: number; readonly pull_request?: unknown };
  readonly merge_group?: {
    readonly base_sha?: string;
    readonly head_sha?: string;
    readonly head_ref?: string;
  };
  readonly workflow_run?: {
    readonly pull_requests?: readonly { number?: number; base?: { repo?: { id?: number } } }[];
  };
}

/** Empty outside a workflow, and once a task has removed the file. */
export function readPayload({ GITHUB_EVENT_PATH: file }: Variables): Payload {
  if (!file || !fs.existsSync(file)) return {};
  try {
    return Object(JSON.parse(new TextDecoder().decode(fs.readFileSync(file)))) as Payload;
  } catch (error) {
    throw new ConfigError(`The event in GITHUB_EVENT_PATH, ${file}, cannot be read: ${messageOf(error)}`);
  }
}
