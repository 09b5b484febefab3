// Services and streams, in one module that only a graph with either has to load.
export { ServiceAttempt } from '../execute/service';
export { isStreamed, StreamGroup } from '../stream/group';
export { Seats } from '../stream/seats';
