// Offers the bench_* exports of a bundled script through the suite interface.
// This runs inside the sandbox. Every instance starts from a snapshot taken after it has loaded.

import region from "pybench:suite/region@1.0.0";
import clock from "wasi:clocks/monotonic-clock@0.2.12";
import { candidates, declarations } from "./exports.js";
import { collectGarbage, settleHeap } from "./heap.js";
import { hasJobs, runJobs, waited } from "./jobs.js";
import { Eventual, unhandled } from "./promise.js";
import { installGlobals, readText } from "./runtime.js";
import { describe } from "./signature.js";
import { sourceMap } from "./source-map.js";
import { checkResult, isEmpty, lazyParts } from "./unmeasured.js";

/** @typedef {import("./signature.js").Benchmark} Benchmark */
/** @typedef {{ tag: string, val: unknown }} Variant */

/** Node's limit on a timer. */
const LONGEST_WAIT_MS = 2 ** 31;

/** @type {Record<string, Benchmark> | undefined} */
let loaded;
/** @type {((iterations: number) => void) | undefined} */
let timedLoop;
/** A scored benchmark's input, if it has one. An instance runs one benchmark. @type {unknown[] | undefined} */
let scoredInput;

/** The script's exports. */
function load(isShared = false) {
  if (!loaded) {
    installGlobals(isShared);
    loaded = (0, eval)(`${readText("/.pybench/main.js")};exported`) ?? {};
    finishJobs();
  }
  return loaded;
}

/** Runs all that is pending. A rejection that nothing handles is an error, as in Node. */
function finishJobs() {
  runJobs();
  for (const promise of unhandled) throw Eventual.reasonOf(promise);
}

/** @param {any} result */
const isAsync = (result) => typeof result?.then === "function" || typeof result?.[Symbol.asyncIterator] === "function";

/** What a promise gives, or all that an async iterator yields. @param {any} result @returns {unknown} */
function awaited(result) {
  if (!isAsync(result)) return result;
  if (result.then) {
    /** @type {unknown[]} */
    const values = [];
    Eventual.resolve(result).then((/** @type {unknown} */ value) => values.push(value));
    finishJobs();
    if (!values.length) throw new TypeError("its promise is still pending, and nothing is left that could settle it");
    return awaited(values[0]);
  }
  const iterator = result[Symbol.asyncIterator]();
  const steps = [];
  for (;;) {
    const { done, value } = /** @type {IteratorResult<unknown>} */ (awaited(iterator.next()));
    if (done) return steps;
    steps.push(value);
  }
}

/** @param {unknown} value @returns {Variant} */
function valueOf(value) {
  if (["number", "bigint", "boolean"].includes(typeof value)) return { tag: "number", val: Number(value) };
  if (value === null || value === undefined) return { tag: "other", val: "nothing" };
  /** @type {Record<string, string>} */
  const kinds = { string: "text", object: Array.isArray(value) ? "a list" : "a map" };
  return { tag: "other", val: kinds[typeof value] ?? `of type ${typeof value}` };
}

/** @param {unknown} metrics @returns {[string, Variant][]} */
function metricsOf(metrics) {
  const entries = metrics instanceof Map ? [...metrics] : Object.entries(metrics ?? {});
  return entries.map(([name, value]) => [String(name), valueOf(value)]);
}

/** @param {any} result @returns {Variant} */
function scoresOf(result) {
  if (typeof result !== "object" || result === null) return { tag: "single", val: valueOf(result) };
  const isList = Symbol.iterator in result && !(result instanceof Map);
  return isList ? { tag: "steps", val: Array.from(result, metricsOf) } : { tag: "metrics", val: metricsOf(result) };
}

/** @template T @param {() => T} work @returns {T} */
function guarded(work) {
  try {
    return work();
  } catch (error) {
    const frames = [...String(/** @type {Error} */ (error)?.stack).matchAll(/at (\S+) \(<input>:(\d+):(\d+)\)/g)];
    const lines = frames.flatMap(([, name, line, column]) => {
      const place = sourceMap().find(Number(line), Number(column));
      return place ? [`\n  at ${name} (${place.file}:${place.line})`] : [];
    });
    throw `it threw ${String(error)}${lines.join("")}`;
  }
}

/** Makes the shared input once. @param {Benchmark} benchmark @param {number} point */
function prepareLoop(benchmark, point) {
  const { input, fresh, at } = describe(benchmark);
  const rest = at(point);
  const shared = input ? [awaited(input(...rest)), ...rest] : rest;
  const couldBeUsedUp = input && !fresh && !isEmpty(shared[0]);
  let isChecked = false;
  settleHeap();
  return (/** @type {number} */ iterations) => {
    const inputs = Array.from({ length: iterations }, () => (fresh ? [awaited(fresh(...rest)), ...rest] : shared));
    const results = new Array(iterations).fill(null);
    collectGarbage();
    region.start();
    for (let i = 0; i < iterations; i++) results[i] = benchmark.apply(undefined, inputs[i]);
    if (typeof results[0]?.next === "function" && !isAsync(results[0])) {
      for (const lazy of results) while (!lazy.next().done);
    }
    region.stop();
    if (couldBeUsedUp && isEmpty(shared[0])) throw new TypeError("it has used up its `input`, so later calls do nothing: make that `fresh`");
    if (!isChecked) checkResult(benchmark, results[0]);
    isChecked ||= iterations > 0;
    if (lazyParts(results[0]).length) {
      const parts = results.flatMap((result) => lazyParts(result, Infinity));
      region.start();
      for (const lazy of parts) while (!lazy.next().done);
      region.stop();
    }
    if (hasJobs() || unhandled.size || isAsync(results[0])) {
      const before = waited();
      region.start();
      results.forEach(awaited);
      finishJobs();
      // The runner gates a sleep, though none takes time.
      if (waited() > before) clock.subscribeDuration(BigInt(Math.round(Math.min(waited() - before, LONGEST_WAIT_MS) * 1e6)))[Symbol.dispose]();
      region.stop();
    }
  };
}

/** @param {Benchmark} benchmark @param {number} point */
function inputOf(benchmark, point) {
  const { input, at } = describe(benchmark);
  return (scoredInput ??= input ? [awaited(input(...at(point)))] : []);
}

export const setUp = {
  load: () => guarded(() => void load(true)),

  /** @param {string} name @param {number} point */
  makeInput: (name, point) => guarded(() => void inputOf(candidates(load())[name], point)),
};

export const benchmarks = {
  declare: () => guarded(() => declarations(load())),

  /** @param {string} name @param {number} point @param {number} seed */
  score: (name, point, seed) =>
    guarded(() => {
      const benchmark = candidates(load())[name];
      // The engine hands over a u32 as a signed number.
      const result = awaited(benchmark(seed >>> 0, ...inputOf(benchmark, point), ...describe(benchmark).at(point)));
      finishJobs();
      return scoresOf(result);
    }),

  /** @param {string} name @param {number} point @param {number} iterations */
  run: (name, point, iterations) => guarded(() => (timedLoop ??= prepareLoop(candidates(load())[name], point))(iterations)),
};
