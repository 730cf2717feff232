//! Private writes and async code, in each language that has them.

use crate::support::*;

fn assert_all_give_one(project: &Project, flags: &str) {
    let before = project.files();
    for benchmark in project.json(&format!("compare benchmarks benchmarks {flags}")).exits(0).benchmarks() {
        assert_eq!(benchmark["slots"][0]["current_mean"], 1.0, "{benchmark}");
    }
    assert!(project.files() == before);
}

#[test]
fn writes_are_private_to_a_seed_and_never_reach_the_host() {
    let project = Project::new();
    let python = r#"
import logging, os, pickle, shutil, tempfile
from pathlib import Path
def bench_py(seed):
    with tempfile.TemporaryDirectory() as folder, open(os.devnull, "w") as sink:
        print("noise", file=sink)
        Path(folder, "a/b").mkdir(parents=True)
        Path(folder, "a/b/state").write_bytes(pickle.dumps(seed))
        os.rename(f"{folder}/a", f"{folder}/c")
        assert pickle.loads(Path(folder, "c/b/state").read_bytes()) == seed and os.listdir(folder) == ["c"]
    assert not os.path.exists(folder) and not os.path.exists("checkpoints")
    logging.basicConfig(filename="train.log"); logging.error("x")
    os.makedirs("checkpoints"); shutil.copy("data/value", "checkpoints/0")
    with open("data/value", "r+") as file:
        file.seek(1); file.write("b")
    os.remove("data/other")
    return float(Path("data/value").read_text() + Path("checkpoints/0").read_text() == "ab3a23" and os.listdir("data") == ["value"])
"#;
    let c = r#"#include <stdio.h>
#include "pybench.h"
PYBENCH_SCORED(bench_c) {
  FILE *log = fopen("log", "a");
  fputs("x", log);
  fclose(log);
  log = fopen("log", "r");
  return fgetc(log) == 'x' && fgetc(log) == EOF;
}"#;
    let script = "import fs from 'node:fs';\nexport function bench_js(seed) { fs.appendFileSync('log', 'é'); \
        fs.writeFileSync('/tmp/x', fs.readFileSync('log')); return Number(fs.readFileSync('/tmp/x', 'utf8') === 'é') }";
    project.write("benchmarks/a.py", python).write("benchmarks/a.c", c).write("benchmarks/a.js", script);
    project.write("data/value", "a23").write("data/other", "").write("train.log", "from a run outside");
    assert_all_give_one(&project, "--dir data");
}

#[test]
fn async_code_runs_to_its_end_on_the_virtual_clock() {
    let project = Project::new();
    let python = "import asyncio
async def after(seconds, log): log.append(await asyncio.sleep(seconds, seconds))
async def ordered():
    log = []
    await asyncio.gather(*(after(seconds, log) for seconds in (3600, 0.001, 0.002)))
    try: await asyncio.wait_for(asyncio.sleep(9), 1)
    except TimeoutError: return float(log == [0.001, 0.002, 3600]) * await asyncio.to_thread(int, '1')
async def bench_def(seed): return await ordered()
def bench_returned(seed): return ordered()
def bench_run(seed): return asyncio.run(ordered())
async def bench_steps(seed): yield {'step': 0, 'x': await ordered()}";
    let script = "const after = (ms) => new Promise((resolve) => setTimeout(resolve, ms, ms));
        export const bench_race = async (seed) => Number((await Promise.race([after(9e6), after(2)])) === 2);
        export const bench_ticks = (seed) => new Promise((done) => { let n = 0; const id = setInterval(() => ++n < 3 || done(clearInterval(id) ?? 1)) });
        export const bench_any = (seed) => Promise.any([Promise.reject(0), after(1).finally(() => 5)]);
        export async function* bench_yields(seed) { for await (const x of [after(1)]) yield { step: 0, x } }";
    project.write("benchmarks/a.py", python).write("benchmarks/a.js", script);
    assert_all_give_one(&project, "");
    let rejected = b"export function bench_bad(seed) { Promise.reject(new Error('lost')); return seed }";
    crate::errors::refuses("x.js", rejected, "", "lost");
}

#[test]
fn work_inside_a_coroutine_or_a_pending_job_is_measured() {
    let project = Project::new();
    let python = "async def work(): return sum(range(100))\ndef bench_py(*, samples=1, iterations=1): return work()\n\
 def bench_list(*, samples=1, iterations=1): return [work(), work()]";
    let script = "async function publish() { await null; for (let i = 0; i < 100; i++); }\nexport function bench_js() { publish() }";
    project.write("benchmarks/a.py", python).write("benchmarks/a.js", script).run("").exits(0);
    project.edit("benchmarks/a.py", "100", "10000");
    project.edit("benchmarks/a.js", "100", "10000");
    project.shell("PYBENCH_ARCH=other pybench --check").exits(1).says("3 failed");
}

#[test]
fn a_python_timeout_shows_pythons_lines() {
    let source = "def spin():\n    while True: pass\ndef bench_a(seed):\n    spin()\ndef bench_b(seed):\n    x = 1\n    sum(range(10**12))\n\
        def bench_c():\n    spin()";
    let ran = Project::new().write("benchmarks/a.py", source).run("--timeout 1s").exits(2);
    ran.says("spin (benchmarks/a.py:2)")
        .says("bench_a (benchmarks/a.py:4)")
        .says("a.py:7)")
        .says("a.py:9)")
        .never_says("_PyEval");
}
