// Finds the work that a timed benchmark has left outside its measured region.

/** A result can be huge, and its parts are much alike. */
const PARTS_LOOKED_AT = 16;

/** The generators in an array or a plain object. @param {any} result @returns {Iterator<unknown>[]} */
export function lazyParts(result, most = PARTS_LOOKED_AT) {
  const isPlain = Array.isArray(result) || result?.constructor === Object;
  const parts = Array.isArray(result) ? result.slice(0, most) : isPlain ? Object.values(result).slice(0, most) : [];
  return parts.filter((part) => part?.[Symbol.toStringTag] === "Generator");
}

/** @param {any} input */
export const isEmpty = (input) => (input instanceof Set || input instanceof Map ? input.size : input?.length) === 0;

/** @param {Function} benchmark @param {any} result */
export function checkResult(benchmark, result) {
  if (typeof result === "function" && String(benchmark).includes(String(result))) {
    throw new TypeError("it returns a function of its own, which nothing calls: do the work in its body, and the set-up in `input`");
  }
  if (result?.constructor === Object && Object.keys(result).slice(0, PARTS_LOOKED_AT).some((key) => /^(min|max):/.test(key))) {
    throw new TypeError("it returns metrics, but takes no seed, so only its time would be judged: add a parameter `seed`");
  }
}
