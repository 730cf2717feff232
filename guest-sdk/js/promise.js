// Promises whose jobs the shim can run. The engine's own wait for an event loop that it does not have.
// The bundler turns async functions into generators over the global `Promise`, which this replaces.

import { enqueue } from "./jobs.js";

/** Rejected, with nothing yet to handle that. @type {Set<Eventual>} */
export const unhandled = new Set();

export class Eventual {
  /** @type {"pending" | "fulfilled" | "rejected"} */
  #status = "pending";
  /** @type {unknown} */
  #value;
  /** @type {(() => void)[]} */
  #reactions = [];

  /** @param {(resolve: (value?: unknown) => void, reject: (reason?: unknown) => void) => void} executor */
  constructor(executor) {
    this.#follow(executor);
  }

  /** Gives `executor` a pair of functions of which only the first call counts. @param {Function} executor */
  #follow(executor) {
    let isDecided = false;
    const once = (/** @type {(value: unknown) => void} */ act) => (/** @type {unknown} */ value) => {
      if (isDecided) return;
      isDecided = true;
      act(value);
    };
    const reject = once((reason) => this.#settle("rejected", reason));
    try {
      executor(once((value) => this.#resolve(value)), reject);
    } catch (error) {
      reject(error);
    }
  }

  /** @param {any} value */
  #resolve(value) {
    try {
      if (value === this) throw new TypeError("a promise cannot wait for itself");
      const then = Object(value) === value ? value.then : undefined;
      if (typeof then === "function") enqueue(() => this.#follow(then.bind(value)));
      else this.#settle("fulfilled", value);
    } catch (error) {
      this.#settle("rejected", error);
    }
  }

  /** @param {"fulfilled" | "rejected"} status @param {unknown} value */
  #settle(status, value) {
    [this.#status, this.#value] = [status, value];
    if (status === "rejected" && !this.#reactions.length) unhandled.add(this);
    for (const reaction of this.#reactions.splice(0)) enqueue(reaction);
  }

  /** @param {Eventual} promise */
  static reasonOf = (promise) => promise.#value;

  /** @param {unknown} [onFulfilled] @param {unknown} [onRejected] */
  then(onFulfilled, onRejected) {
    unhandled.delete(this);
    return new Eventual((resolve, reject) => {
      const react = () => {
        const [handler, passOn] = this.#status === "fulfilled" ? [onFulfilled, resolve] : [onRejected, reject];
        try {
          if (typeof handler === "function") resolve(handler(this.#value));
          else passOn(this.#value);
        } catch (error) {
          reject(error);
        }
      };
      if (this.#status === "pending") this.#reactions.push(react);
      else enqueue(react);
    });
  }

  /** @param {unknown} onRejected */
  catch(onRejected) {
    return this.then(undefined, onRejected);
  }

  /** @param {() => unknown} action */
  finally(action) {
    const after = () => Eventual.resolve(action()).then(() => (this.#status === "fulfilled" ? this.#value : Eventual.reject(this.#value)));
    return this.then(after, after);
  }

  get [Symbol.toStringTag]() {
    return "Promise";
  }

  /** @param {unknown} [value] @returns {Eventual} */
  static resolve = (value) => (value instanceof Eventual ? value : new Eventual((resolve) => resolve(value)));

  /** @param {unknown} [reason] */
  static reject = (reason) => new Eventual((_, reject) => reject(reason));

  /** @param {Function} action @param {unknown[]} values */
  static try = (action, ...values) => new Eventual((resolve) => resolve(action(...values)));

  static withResolvers() {
    const resolvers = {};
    const promise = new Eventual((resolve, reject) => Object.assign(resolvers, { resolve, reject }));
    return { promise, ...resolvers };
  }

  /** @param {Iterable<unknown>} items */
  static all = (items) =>
    new Eventual((resolve, reject) => {
      const values = [...items];
      let waiting = values.length;
      if (!waiting) resolve(values);
      values.forEach((item, index) => {
        const keep = (/** @type {unknown} */ value) => {
          values[index] = value;
          if (--waiting === 0) resolve(values);
        };
        Eventual.resolve(item).then(keep, reject);
      });
    });

  /** @param {Iterable<unknown>} items */
  static race = (items) => new Eventual((resolve, reject) => [...items].forEach((item) => Eventual.resolve(item).then(resolve, reject)));

  /** @param {Iterable<unknown>} items */
  static allSettled(items) {
    const fulfilled = (/** @type {unknown} */ value) => ({ status: "fulfilled", value });
    const rejected = (/** @type {unknown} */ reason) => ({ status: "rejected", reason });
    return Eventual.all(Array.from(items, (item) => Eventual.resolve(item).then(fulfilled, rejected)));
  }

  /** @param {Iterable<unknown>} items */
  static any(items) {
    const inverted = Array.from(items, (item) => Eventual.resolve(item).then(Eventual.reject, (/** @type {unknown} */ reason) => reason));
    const allFailed = (/** @type {unknown[]} */ reasons) => Eventual.reject(new AggregateError(reasons, "All promises were rejected"));
    return Eventual.all(inverted).then(allFailed, Eventual.resolve);
  }
}
