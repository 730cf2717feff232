// Finds all that looks like a benchmark among a script's exports. Each is declared, or refused with a reason.

import { readText } from "./runtime.js";
import { describe, kindOf, pointNames } from "./signature.js";
import { sourceMap } from "./source-map.js";

/** @typedef {import("./signature.js").Benchmark} Benchmark */

/** Unrelated names in the bundle move fuel through hash collisions. This allows for most of that, and still fails 2%. */
const TIMED_DEFAULTS = { "default.fuel_tolerance_percent": 1.5 };

/** @param {string} name */
const isBenchmarkName = (name) => name.startsWith("bench_");

/** The named exports, and what the default export is or holds. @param {any} exported @returns {Record<string, any>} */
export function candidates(exported) {
  const main = typeof exported === "function" ? exported : exported?.default;
  if (!main) return exported ?? {};
  const members = Object.entries(main).filter(([name]) => isBenchmarkName(name));
  const own = typeof main === "function" && !Object.entries(exported).some(([name, value]) => name !== "default" && value === main);
  return { ...Object.fromEntries(members), ...(own ? { [main.name]: main } : {}), ...exported };
}

/** @param {string} name @param {string} cause */
const refused = (name, cause) => ({ name, kind: "scored", settings: [["pybench.error", cause]], hasOwnKeywords: false, sweep: null });

/** The file that defines a benchmark under the same name, if that is another. @param {string} name @param {Benchmark} benchmark */
function origin(name, benchmark) {
  const home = benchmark.name.replace(/\d*$/, "") === name.replace(/\d*$/, "") && sourceMap().find(benchmark.lineNumber ?? 0, Infinity)?.file;
  return home && home !== readText("/.pybench/main") ? [["pybench.imported-from", home]] : [];
}

/** @param {string} name @param {Benchmark} benchmark */
function declaration(name, benchmark) {
  try {
    if (/^class\b/.test(String(benchmark))) throw new TypeError("it is a class, and pybench runs functions");
    const [{ settings, sweeps, input }, kind] = [describe(benchmark), kindOf(benchmark)];
    const withDefaults = kind === "scored" ? settings : { ...TIMED_DEFAULTS, ...settings };
    const texts = Object.entries(withDefaults).map(([key, value]) => [key, String(value ?? "off")]);
    if (input && kind === "scored") texts.push(["pybench.input", ""]);
    for (const [parameter, values] of sweeps) {
      texts.push(["pybench.sweep", parameter]);
      for (const value of pointNames(values)) texts.push(["pybench.sweep-value", value]);
    }
    return { name, kind, settings: texts, hasOwnKeywords: false, sweep: null };
  } catch (error) {
    return refused(name, error instanceof Error ? error.message : String(error));
  }
}

/** The benchmarks' names inside an exported object or class. @param {any} value @returns {string[]} */
function memberNames(value) {
  if (Object(value) !== value || Array.isArray(value) || ArrayBuffer.isView(value)) return [];
  const holders = [value, value.prototype, Object.getPrototypeOf(value)].filter(Boolean);
  const isMethod = (/** @type {object} */ holder, /** @type {string} */ name) => typeof Object.getOwnPropertyDescriptor(holder, name)?.value === "function";
  return holders.flatMap((holder) => Object.getOwnPropertyNames(holder).filter((name) => isBenchmarkName(name) && isMethod(holder, name)));
}

/** @param {any} exported */
export function declarations(exported) {
  const entries = Object.entries(candidates(exported));
  const found = new Map();
  for (const [owner, value] of entries) {
    for (const name of memberNames(value)) {
      found.set(name, refused(name, `it is a member of \`${owner}\`: export it as a function of the file, or give it a name without \`bench_\``));
    }
  }
  for (const [name, value] of entries.filter(([name]) => isBenchmarkName(name))) {
    if (typeof value === "function") {
      const declared = declaration(name, value);
      found.set(name, { ...declared, settings: [...declared.settings, ...origin(name, value)] });
    } else if (value === undefined || value instanceof Promise) {
      found.set(name, refused(name, "it is exported, but is no function: does a wrapper forget to return one?"));
    }
  }
  for (const [name, value] of entries) {
    if (/^bench[A-Z]/.test(name) && typeof value === "function" && !entries.some(([other, own]) => isBenchmarkName(other) && own === value)) {
      found.set(name, refused(name, "a benchmark's name starts with `bench_`: rename it, or do not export it"));
    }
  }
  const stem = /(?:^|\/)(bench_\w+)[^/]*$/.exec(readText("/.pybench/main"))?.[1];
  if (!found.size && stem && typeof exported?.default === "function") {
    found.set(stem, refused(stem, "the default export needs a name that starts with `bench_`"));
  }
  return [...found.values()];
}
