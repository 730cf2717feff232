// The imports of world.wit, as far as the shim uses them.

declare module "pybench:suite/region@1.0.0" {
  const region: { start(): void; stop(): void };
  export default region;
}

declare module "wasi:cli/environment@0.2.12" {
  const environment: { getEnvironment(): [string, string][] };
  export default environment;
}

declare module "wasi:cli/stderr@0.2.12" {
  const stderr: { getStderr(): { blockingWriteAndFlush(bytes: Uint8Array): void } };
  export default stderr;
}

declare module "wasi:clocks/monotonic-clock@0.2.12" {
  const clock: { subscribeDuration(nanoseconds: bigint): Disposable };
  export default clock;
}

declare module "wasi:random/random@0.2.12" {
  const random: { getRandomBytes(length: bigint): Uint8Array };
  export default random;
}

declare module "wasi:filesystem/preopens@0.2.12" {
  export interface Descriptor extends Disposable {
    openAt(pathFlags: object, path: string, openFlags: object, flags: object): Descriptor;
    write(bytes: Uint8Array, offset: bigint): bigint;
    stat(): { size: bigint };
    read(length: bigint, offset: bigint): [Uint8Array, boolean];
  }
  const preopens: { getDirectories(): [Descriptor, string][] };
  export default preopens;
}

declare function atob(text: string): string;
declare const __cqjs: { runGc(): void };

// The packages that polyfills.js is bundled with.
declare module "@exodus/bytes/*";
declare module "@ungap/structured-clone";
declare module "core-js-pure/*";
