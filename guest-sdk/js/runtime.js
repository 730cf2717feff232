// The little of Node's environment that benchmarks get: console, Math.random, timers, process.env and whole files.

import environment from "wasi:cli/environment@0.2.12";
import stderr from "wasi:cli/stderr@0.2.12";
import preopens from "wasi:filesystem/preopens@0.2.12";
import random from "wasi:random/random@0.2.12";
import { scheduling } from "./jobs.js";
import "./polyfills.js";
import { Eventual } from "./promise.js";

/** WASI takes at most this much in one blocking write. */
const WRITE_BYTES = 4096;

/** @type {import("wasi:filesystem/preopens@0.2.12").Descriptor | undefined} */
let root;
/** @type {ReturnType<typeof stderr.getStderr> | undefined} */
let output;

/**
 * @template T
 * @param {string} path
 * @param {"read" | "write" | "append"} purpose
 * @param {(file: import("wasi:filesystem/preopens@0.2.12").Descriptor) => T} use
 */
function withFile(path, purpose, use) {
  root ??= preopens.getDirectories()[0][0];
  const writes = purpose !== "read";
  let file;
  try {
    const how = { create: writes, truncate: purpose === "write" };
    file = root.openAt({ symlinkFollow: true }, path.replace(/^\/+/, ""), how, { read: !writes, write: writes });
    return use(file);
  } catch (error) {
    throw new Error(`cannot ${purpose} ${path}: ${/** @type {{ payload?: string }} */ (error).payload ?? error}`, { cause: error });
  } finally {
    file?.[Symbol.dispose]();
  }
}

/** @param {string} path @returns {Uint8Array} */
function readBytes(path) {
  return withFile(path, "read", (file) => {
    const bytes = new Uint8Array(Number(file.stat().size));
    for (let offset = 0; offset < bytes.length; ) {
      const [chunk] = file.read(BigInt(bytes.length - offset), BigInt(offset));
      if (!chunk.length) return bytes.subarray(0, offset);
      bytes.set(chunk, offset);
      offset += chunk.length;
    }
    return bytes;
  });
}

/** @param {string} text */
const toUtf8 = (text) => Uint8Array.from(unescape(encodeURIComponent(text.toWellFormed())), (character) => character.charCodeAt(0));

/** @param {"write" | "append"} purpose */
const writer = (purpose) => (/** @type {string} */ path, /** @type {string | Uint8Array} */ data) =>
  withFile(path, purpose, (file) => void file.write(typeof data === "string" ? toUtf8(data) : data, file.stat().size));

/** Quicker than the polyfill of TextDecoder. @param {string} bytes one character for each byte */
export const fromUtf8 = (bytes) => (/[\x80-\xff]/.test(bytes) ? decodeURIComponent(escape(bytes)) : bytes);

/** @param {string} path @returns {string} */
export function readText(path) {
  const bytes = readBytes(path);
  let text = "";
  for (let start = 0; start < bytes.length; start += 8192) {
    text += Reflect.apply(String.fromCharCode, null, bytes.subarray(start, start + 8192));
  }
  return fromUtf8(text);
}

/** @param {unknown} value @returns {string} */
function show(value) {
  try {
    return typeof value === "object" && !(value instanceof Error) ? JSON.stringify(value) : String(value);
  } catch {
    return String(value);
  }
}

/** @param {unknown[]} values */
function log(...values) {
  const bytes = toUtf8(`${values.map(show).join(" ")}\n`);
  output ??= stderr.getStderr();
  for (let start = 0; start < bytes.length; start += WRITE_BYTES) {
    output.blockingWriteAndFlush(bytes.slice(start, start + WRITE_BYTES));
  }
}

/** The engine's own generator is frozen in the snapshot, so this is sfc32, keyed by the seed's WASI randomness. */
function seededRandom() {
  let [a, b, c, d] = new Int32Array(Uint8Array.from(random.getRandomBytes(16n)).buffer);
  const next = () => {
    const result = (a + b + d) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + result) | 0;
    d = (d + 1) | 0;
    return result >>> 0;
  };
  return () => next() / 2 ** 32;
}

/** @param {string} name */
function require(name) {
  if (name !== "fs" && name !== "node:fs") throw new Error(`the sandbox has no module ${name}`);
  /** @param {string} path @param {unknown} [encoding] */
  const readFileSync = (path, encoding) => (encoding ? readText(path) : readBytes(path));
  return { readFileSync, writeFileSync: writer("write"), appendFileSync: writer("append") };
}

/** Takes its key at the first draw, so that a set-up that draws nothing serves every seed. */
function deferredRandom() {
  /** @type {(() => number) | undefined} */
  let draw;
  return () => (draw ??= seededRandom())();
}

/** @param {boolean} isShared */
export function installGlobals(isShared) {
  Math.random = isShared ? deferredRandom() : seededRandom();
  Object.assign(globalThis, {
    console: { log, info: log, warn: log, error: log, debug: log },
    process: { env: Object.fromEntries(environment.getEnvironment()) },
    // So that nothing of the clock at the time of the snapshot shows.
    performance: { now: () => Date.now() },
    require,
    Promise: Eventual,
    ...scheduling,
  });
}
