// The entry of the cache's thread, which has a bundle of its own.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import type { WorkerData } from './protocol';
import { serveCache } from './server';

serveCache(parentPort as MessagePort, workerData as WorkerData);
