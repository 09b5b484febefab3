import { serveCache } from './worker';

serveCache();
