// Calls from one thread to another.

/** A `Worker`, or the `MessagePort` at its other end. */
interface Port {
  on(event: 'message', listener: (message: Message) => void): unknown;
  postMessage(message: Message): void;
}

/** Methods whose arguments and results are plain data. */
type Api<T> = { readonly [Name in keyof T]: (...args: never[]) => unknown };

export type Caller<T extends Api<T>> = <Name extends keyof T & string>(
  method: Name,
  ...args: Parameters<T[Name]>
) => Promise<Awaited<ReturnType<T[Name]>>>;

type Message =
  | { readonly id: number; readonly method: string; readonly args: unknown[] }
  | { readonly id: number; readonly value: unknown }
  | { readonly id: number; readonly error: unknown };

/**
 * Answers the other side's calls, in the order in which they come, and gives the way to call it.
 * @param lost rejects if the other side has gone
 */
export function connect<Theirs extends Api<Theirs>>(
  port: Port,
  answer: (method: string, args: unknown[]) => unknown,
  lost?: Promise<never>,
): Caller<Theirs> {
  const waiting = new Map<number, { resolve(value: never): void; reject(error: unknown): void }>();
  let [calls, failure]: [number, unknown] = [0, undefined];
  lost?.catch((error: unknown) => {
    failure = error;
    for (const call of waiting.values()) call.reject(error);
  });
  port.on('message', (message) => {
    const { id } = message;
    if ('method' in message) {
      Promise.try(answer, message.method, message.args).then(
        (value) => port.postMessage({ id, value }),
        (error: unknown) => port.postMessage({ id, error }),
      );
      return;
    }
    if ('error' in message) waiting.get(id)?.reject(message.error);
    else waiting.get(id)?.resolve(message.value as never);
    waiting.delete(id);
  });
  return (method, ...args) =>
    new Promise((resolve, reject) => {
      if (failure instanceof Error) throw failure;
      waiting.set(++calls, { resolve, reject });
      port.postMessage({ id: calls, method, args });
    });
}

/** Calls the method of that name. */
export function invoke(target: object, method: string, args: unknown[]): unknown {
  return Reflect.apply(Reflect.get(target, method) as () => unknown, target, args);
}
