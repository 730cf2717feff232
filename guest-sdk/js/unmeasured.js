// Finds the work that a timed benchmark has left outside its measured region.

/** A result can be huge, and its parts are much alike. */
const PARTS_LOOKED_AT = 16;
const USUAL_METRIC = /(^|_)(accuracy|acc|auc|f1|loss|mae|mse|recall|reward|rmse)$/;

/** The first names and values of a plain object. @param {any} result @param {number} most */
function firstEntries(result, most) {
  /** @type {[string, any][]} */
  const entries = [];
  for (const key in result?.constructor === Object ? result : {}) {
    if (entries.push([key, result[key]]) >= most) break;
  }
  return entries;
}

/** The generators in an array or a plain object, or the one that the object stands for. @param {any} result @returns {Iterator<unknown>[]} */
export function lazyParts(result, most = PARTS_LOOKED_AT) {
  if (result?.constructor === Object && result[Symbol.iterator] && !result.next) return [result[Symbol.iterator]()];
  const parts = Array.isArray(result) ? result.slice(0, most) : firstEntries(result, most).map(([, value]) => value);
  return parts.filter((part) => part?.[Symbol.toStringTag] === "Generator");
}

/** @param {any} input */
export const isEmpty = (input) => (input instanceof Set || input instanceof Map ? input.size : input?.length) === 0;

/** @param {Function} benchmark @param {any} result */
export function checkResult(benchmark, result) {
  if (typeof result === "function" && String(benchmark).includes(String(result))) {
    throw new TypeError("it returns a function of its own, which nothing calls: do the work in its body, and the set-up in `input`");
  }
  const isMetric = (/** @type {[string, any]} */ [name, value]) => /^(min|max):/.test(name) || (USUAL_METRIC.test(name) && typeof value === "number");
  if (firstEntries(result, PARTS_LOOKED_AT).some(isMetric)) {
    throw new TypeError("it returns metrics, but takes no seed, so only its time would be judged: add a parameter `seed`, or drop them");
  }
}
