// @ts-expect-error The benchmark installs it.
import satisfies from "semver/functions/satisfies";

const ITEMS = 100;

export const bench_semver = () => Array.from({ length: ITEMS }, () => satisfies("1.2.3", "^1.2.0")).length;
