// The entry of the transfer process, which has a bundle of its own.
import { serveTransfers } from './transfers';

serveTransfers();
