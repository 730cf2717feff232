// What a benchmark's parameters and settings say: its kind and its sweep.

import { sourceMap } from "./source-map.js";

/** @typedef {{ kind?: unknown, sweep?: Record<string, unknown[]>, input?: Function, fresh?: Function, [name: string]: unknown }} Settings */
/** @typedef {Function & { settings?: Settings, lineNumber?: number }} Benchmark */

/** Other tools pass a number of repetitions under these names. */
const COUNTS = ["loops", "iterations", "iters", "repeat", "repeats", "rounds"];
const KIND_ADVICE = 'say which it is, with `.settings = { kind: "scored" }` or `"timed"`';
const LOOK_UP_ADVICE = 'sweep over names and look them up, as in sweep: { solver: ["greedy"] } and SOLVERS[solver]';

/** @param {Benchmark} benchmark */
export function describe(benchmark) {
  const { kind, sweep = {}, input, fresh, ...settings } = benchmark.settings ?? {};
  const sweeps = Object.entries(sweep);
  if (!sweeps.every(([, values]) => Array.isArray(values))) {
    throw new TypeError("a sweep has a list for each parameter, as in sweep: { n: [10, 100] }");
  }
  /** The arguments that follow the seed or the input. The last one changes fastest. @param {number} point */
  const at = (point) => {
    const found = [];
    for (const [, values] of sweeps.toReversed()) {
      found.unshift(values[point % values.length]);
      point = Math.floor(point / values.length);
    }
    return found;
  };
  return { kind, settings, sweeps, input, fresh, at };
}

/** Each parameter's name, or its first sign if it is a pattern or takes the rest. @param {string} source */
function parameterNames(source) {
  // The bundler moves the parameters of some async functions into a generator.
  const moved = /^[^{]*\{\s*return __async(?:Generator)?\(\w+, (?:arguments|\[[^\]]*\]), function\* (\([^]*)/.exec(source);
  const arrow = /^[^{]*?=> __async\(\w+, \[[^\]]*\], function\* (\([^]*)/.exec(source);
  const text = (moved ?? arrow)?.[1] ?? source;
  const names = [""];
  let depth = 0;
  for (const token of text.slice(text.indexOf("(")).match(/"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\.\.\.|[\w$]+|\S/g) ?? []) {
    if (")]}".includes(token) && --depth === 0) break;
    if (depth === 1 && token === ",") names.push("");
    else if (depth === 1) names[names.length - 1] ||= token;
    if ("([{".includes(token)) depth++;
  }
  return names.filter(Boolean);
}

/** @param {string} name */
const soundsLikeSeed = (name) => /seed(?!s)/i.test(name);

/** @param {Benchmark} benchmark @returns {"scored" | "timed"} */
export function kindOf(benchmark) {
  const { kind, sweeps, input, fresh } = describe(benchmark);
  const swept = sweeps.map(([name]) => name);
  if (kind !== undefined && kind !== "scored" && kind !== "timed") throw new TypeError('`kind` must be "scored" or "timed"');
  if (fresh) {
    if (kind === "scored") throw new TypeError("a scored benchmark has no `fresh`: make that in its body");
    return "timed";
  }
  const source = String(benchmark);
  const [first = "", ...others] = parameterNames(source);
  if (others.some((name) => name === "seed") && kind !== "timed" && !(input && swept.includes("seed"))) {
    throw new TypeError("the seed is passed first: move the parameter `seed` to the front");
  }
  if (input) return kind ?? (soundsLikeSeed(first) && others.some((name) => !swept.includes(name)) ? "scored" : "timed");
  if (kind) return kind;
  if (first === "{" || first === "[") throw new TypeError(`its first parameter is a pattern, but a seed is a number: ${KIND_ADVICE}`);
  // `length` leaves out a parameter with a default value, and the sweep's values come last.
  const takesSeed = benchmark.length > swept.length || (soundsLikeSeed(first) && !swept.includes(first));
  if (takesSeed && COUNTS.includes(first)) {
    throw new TypeError(`its parameter \`${first}\` would get the seed, a number of up to 4 billion: give it a default, or ${KIND_ADVICE}`);
  }
  const readsArguments = /\barguments\b/.test(source.replace(/__async\w*\(\w+, arguments/, ""));
  if (!takesSeed && (first === "..." || readsArguments || source.includes("[native code]"))) {
    throw new TypeError(`it is wrapped or bound, so its parameters do not show whether it takes a seed: ${KIND_ADVICE}`);
  }
  return takesSeed ? "scored" : "timed";
}

/** A name that no edit elsewhere changes. @param {any} value @returns {string} */
function pointName(value) {
  if (Array.isArray(value)) return value.map((item) => (item === null || item === undefined ? "" : pointName(item))).join();
  if (Object(value) !== value) return String(value);
  if (typeof value === "function") {
    if (!value.name) throw new TypeError(`a function in its sweep has no name: ${LOOK_UP_ADVICE}`);
    return sourceMap().nameOf(value) ?? value.name;
  }
  if (value.toString && value.toString !== Object.prototype.toString) return String(value);
  if (typeof value.name === "string") return value.name;
  const isPlain = [Object.prototype, null].includes(Object.getPrototypeOf(value));
  return isPlain ? JSON.stringify(value, (_, item) => (typeof item === "function" ? pointName(item) : item)) : pointName(value.constructor);
}

/** @param {unknown[]} values */
export function pointNames(values) {
  const names = values.map(pointName);
  if (new Set(names).size < names.length && values.some((value) => Object(value) === value)) {
    throw new TypeError(`two values of its sweep have one name: ${LOOK_UP_ADVICE}`);
  }
  return names;
}
