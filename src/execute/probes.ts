// The network checks that tell whether a service is ready. Each waits for an answer until its signal is aborted.
import net from 'node:net';

export interface ProbeResult {
  readonly passed: boolean;
  /** What came back, in words for the user. */
  readonly got?: string;
}

/** Development servers answer 404 unless a request accepts HTML, as a browser's does. */
const HEADERS = { accept: 'text/html, */*', 'user-agent': 'dagrun' };

export async function probePort(port: number, signal: AbortSignal): Promise<ProbeResult> {
  const ipv4 = await connect('127.0.0.1', port, signal);
  return ipv4.passed || !(await connect('::1', port, signal)).passed ? ipv4 : { passed: true };
}

function connect(host: string, port: number, signal: AbortSignal): Promise<ProbeResult> {
  return new Promise((resolve) => {
    const socket = net.connect({ host, port, signal }, () => {
      socket.destroy();
      resolve({ passed: true });
    });
    socket.on('error', (error) => resolve(failed(error)));
  });
}

/** Not with `fetch`, which refuses some ports. */
export async function probeUrl(address: string, signal: AbortSignal): Promise<ProbeResult> {
  const url = new URL(address);
  const { get } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  // A server on this machine rarely has a certificate that anyone trusts, and the answer's body is never used.
  const rejectUnauthorized = !['localhost', '127.0.0.1', '[::1]'].includes(url.hostname);
  return new Promise((resolve) => {
    get(url, { agent: false, headers: HEADERS, rejectUnauthorized, signal }, (response) => {
      const { statusCode = 500 } = response;
      resolve({ passed: statusCode < 400, got: `status ${statusCode}` });
      response.destroy();
    }).on('error', (error) => resolve(failed(error)));
  });
}

function failed({ code, message }: NodeJS.ErrnoException): ProbeResult {
  return { passed: false, got: code === 'ECONNREFUSED' ? 'connection refused' : (code ?? message) };
}
