// Offers the bench_* exports of a bundled script through the suite interface.
// This runs inside the sandbox. Every instance starts from a snapshot taken after it has loaded.

import region from "pybench:suite/region@1.0.0";
import { collectGarbage, settleHeap } from "./heap.js";
import { installGlobals, readText } from "./runtime.js";
import { sourceMap } from "./source-map.js";

/** @typedef {{ sweep?: Record<string, unknown[]>, input?: Function, fresh?: Function, [name: string]: unknown }} Settings */
/** @typedef {Function & { settings?: Settings, lineNumber?: number, columnNumber?: number }} Benchmark */
/** @typedef {{ tag: string, val: unknown }} Variant */

/** Unrelated names in the bundle move fuel through hash collisions. This allows for most of that, and still fails 2%. */
const TIMED_DEFAULTS = { "default.fuel_tolerance_percent": 1.5 };

/** @type {Record<string, Benchmark> | undefined} */
let loaded;
/** @type {((iterations: number) => void) | undefined} */
let timedLoop;

/** @returns {Record<string, Benchmark>} */
function load() {
  if (!loaded) installGlobals();
  loaded ??= (0, eval)(`${readText("/.pybench/main.js")};exported`);
  return loaded ?? {};
}

/** @param {Benchmark} benchmark */
function describe(benchmark) {
  const { sweep = {}, input, fresh, ...settings } = benchmark.settings ?? {};
  const [swept, another] = Object.entries(sweep);
  if (another || (swept && !Array.isArray(swept[1]))) {
    throw new TypeError("a sweep has one parameter, as in sweep: { n: [10, 100] }");
  }
  /** The arguments that follow the seed or the input. @param {number} point */
  const at = (point) => (swept ? [swept[1][point]] : []);
  return { settings, swept, input, fresh, at };
}

/** @param {[string, Benchmark]} exported */
function declaration([name, benchmark]) {
  const { settings, swept, input, fresh } = describe(benchmark);
  if (benchmark.constructor.name.startsWith("Async")) throw new TypeError(`${name} is async, but the sandbox has no event loop`);
  // `length` leaves out a parameter with a default value.
  const takesSeed = benchmark.length > (swept ? 1 : 0) || /^[^(]*\(\s*seed\b/.test(String(benchmark));
  const isScored = takesSeed && !input && !fresh;
  const withDefaults = isScored ? settings : { ...TIMED_DEFAULTS, ...settings };
  return {
    name,
    kind: isScored ? "scored" : "timed",
    settings: Object.entries(withDefaults).map(([key, value]) => [key, String(value ?? "off")]),
    hasOwnKeywords: false,
    sweep: swept ? { parameter: swept[0], values: swept[1].map(String) } : null,
  };
}

/** A benchmark that another file defines is that file's. @param {[string, Benchmark]} exported */
function isOwn([name, value]) {
  if (!name.startsWith("bench_") || typeof value !== "function") return false;
  const home = value.name.startsWith("bench_") && sourceMap().find(value.lineNumber ?? 0, Infinity)?.file;
  return !home || home === readText("/.pybench/main");
}

/** @param {unknown} value @returns {Variant} */
function valueOf(value) {
  if (typeof value === "number" || typeof value === "bigint") return { tag: "number", val: Number(value) };
  if (value === null || value === undefined) return { tag: "other", val: "nothing" };
  /** @type {Record<string, string>} */
  const kinds = { boolean: "a boolean", string: "text", object: Array.isArray(value) ? "a list" : "a map" };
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
  const shared = input ? [input(...rest), ...rest] : rest;
  settleHeap();
  return (/** @type {number} */ iterations) => {
    const inputs = Array.from({ length: iterations }, () => (fresh ? [fresh(...rest), ...rest] : shared));
    const results = new Array(iterations).fill(null);
    collectGarbage();
    region.start();
    for (let i = 0; i < iterations; i++) results[i] = benchmark.apply(undefined, inputs[i]);
    if (typeof results[0]?.next === "function") {
      for (const lazy of results) while (!lazy.next().done);
    }
    region.stop();
    if (results[0] instanceof Promise) throw new TypeError("it returned a promise, but the sandbox has no event loop");
  };
}

export const benchmarks = {
  declare: () => guarded(() => Object.entries(load()).filter(isOwn).map(declaration)),

  /** @param {string} name @param {number} point @param {number} seed */
  score: (name, point, seed) =>
    guarded(() => {
      const benchmark = load()[name];
      // The engine hands over a u32 as a signed number.
      return scoresOf(benchmark(seed >>> 0, ...describe(benchmark).at(point)));
    }),

  /** @param {string} name @param {number} point @param {number} iterations */
  run: (name, point, iterations) => guarded(() => (timedLoop ??= prepareLoop(load()[name], point))(iterations)),
};
