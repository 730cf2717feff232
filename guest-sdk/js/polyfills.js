// The globals that browsers and Node share, and that the engine lacks. This is bundled before the engine is built.

import "./steady-random.js";
import { TextDecoder, TextEncoder } from "@exodus/bytes/encoding-lite.js";
import clone from "@ungap/structured-clone";
import atob from "core-js-pure/actual/atob.js";
import btoa from "core-js-pure/actual/btoa.js";
import URLSearchParams from "core-js-pure/actual/url-search-params/index.js";
import URL from "core-js-pure/actual/url/index.js";

Object.assign(globalThis, { TextDecoder, TextEncoder, URL, URLSearchParams, atob, btoa, structuredClone: clone });
