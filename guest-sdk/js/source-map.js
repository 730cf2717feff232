// Maps places in the bundled script back to the user's files (ECMA-426).

import { fromUtf8, readText } from "./runtime.js";

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/** @param {string} segment base 64 VLQ @returns {number[]} */
function numbers(segment) {
  const values = [];
  let [value, shift] = [0, 0];
  for (const character of segment) {
    const digit = DIGITS.indexOf(character);
    value |= (digit & 31) << shift;
    shift += 5;
    if (digit < 32) {
      values.push(value & 1 ? -(value >>> 1) : value >>> 1);
      [value, shift] = [0, 0];
    }
  }
  return values;
}

function load() {
  /** @type {{ sources: string[], mappings: string, names: string[] }} */
  const { sources, mappings, names } = JSON.parse(fromUtf8(atob(readText("/.pybench/main.js.map"))));
  let [source, line, name] = [0, 1, 0];
  const places = mappings.split(";").map((segments) => {
    let column = 1;
    return segments.split(",").filter(Boolean).map((segment) => {
      const steps = numbers(segment);
      [column, source, line] = [column + steps[0], source + (steps[1] ?? 0), line + (steps[2] ?? 0)];
      name += steps[4] ?? 0;
      return { column, file: decodeURIComponent(sources[source]), line, name: steps.length > 4 ? names[name] : undefined };
    });
  });
  return {
    /** A function's name in its source, where the bundler has changed it to keep it apart from another. @param {Function} named */
    nameOf: (named) => {
      if (!/^_|\d$/.test(named.name)) return undefined;
      const script = readText("/.pybench/main.js").split("\n");
      const isAt = (/** @type {number} */ row, /** @type {number} */ column) => /^[\w$]+/.exec(script[row].slice(column - 1))?.[0] === named.name;
      return places.flatMap((row, index) => row.filter((place) => place.name && isAt(index, place.column)))[0]?.name;
    },
    /** @param {number} row @param {number} column */
    find: (row, column) => places[row - 1]?.findLast((place) => place.column <= column) ?? places[row - 1]?.[0],
  };
}

/** @type {ReturnType<typeof load> | undefined} */
let loaded;

export const sourceMap = () => (loaded ??= load());
