// @ts-expect-error The benchmark installs it.
import * as z from "zod";

const ITEMS = 100;
const User = z.object({ name: z.string().min(1), age: z.number().int() });

export const bench_zod = () => Array.from({ length: ITEMS }, () => User.parse({ name: "x", age: 30 })).length;
