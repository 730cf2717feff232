//! `compare --against`: a revision is really that revision, in the same surroundings as the working tree.

use std::os::unix::fs::symlink;

use crate::support::*;

const SITE: &str = ".venv/lib/python3.11/site-packages";
const USES_MODEL: &str = "import model\ndef bench_x(seed):\n    return seed + model.OFFSET";

fn python_project() -> Project {
    let project = Project::new();
    project.write("lib/model/__init__.py", "OFFSET = 0").write(".gitignore", ".venv\n");
    project.write("benchmarks/bench.py", "import model\ndef bench_x(seed):\n    return seed + model.OFFSET");
    project
        .write(".venv/pyvenv.cfg", "")
        .write(".venv/lib/python3.11/site-packages/editable.pth", project.path("lib").to_str().unwrap());
    project.commit("first");
    let environment = project.path(".venv");
    project.with("VIRTUAL_ENV", environment)
}

#[test]
fn against_a_revision_builds_the_old_code_even_of_an_editable_install() {
    let project = python_project();
    project.run("compare --against HEAD").exits(0).says("identical");
    project.write("lib/model/__init__.py", "OFFSET = -1e6");
    let before = project.files();
    let ran = project.json("compare --against main --n-seeds 100").exits(1);
    assert_eq!(ran.benchmark("bench_x")["seeds"].as_array().unwrap().len(), 100);
    assert_eq!((project.files(), project.git("status --porcelain")), (before, "M lib/model/__init__.py".to_owned()));
}

#[test]
fn against_a_revision_uses_installed_npm_packages_but_its_own_workspaces() {
    let project = Project::new();
    project
        .write(".gitignore", "node_modules\n")
        .write("node_modules/@acme/two/index.js", "export default 2;")
        .write("packages/own/index.js", "export default 0;");
    std::os::unix::fs::symlink("../packages/own", project.path("node_modules/own")).unwrap();
    project.write(
        "benchmarks/x.js",
        "import two from '@acme/two'; import own from 'own'; export const bench_x = (seed) => two * seed + own;",
    );
    project.commit("first");
    project.write("packages/own/index.js", "export default -1e6;").run("compare --against HEAD").exits(1);
}

#[test]
fn against_explains_a_revision_that_is_not_there() {
    let project = python_project();
    project.write("README", "").commit("second");
    project.run("compare --against nonesuch").exits(2).says("no revision `nonesuch`");
    project
        .write("fresh.wat", component(&[("a", 0.0)]))
        .run("compare --against HEAD fresh.wat")
        .exits(2)
        .says("not in revision HEAD");
    project.git(&format!("clone --depth 1 'file://{}' ../shallow", project.root.display()));
    let in_clone = || Ran::of(project.command("compare --against HEAD~1").current_dir(project.path("../shallow")));
    let advice = in_clone().exits(2).says("shallow").stderr;
    project.shell(&format!("cd ../shallow; {}", advice.split('`').nth(3).unwrap())).exits(0);
    in_clone().exits(0);
    Project::new().run("compare --against HEAD").exits(2).says("needs a git repository");
}

/// Passes as it is, and fails once `edit` has made it worse.
#[track_caller]
fn sees_the_change(project: &Project, flags: &str, edit: impl FnOnce(&Project)) {
    project.run(&format!("compare --against HEAD {flags}")).exits(0).says("1 passed");
    edit(project);
    project.run(&format!("compare --against HEAD {flags}")).exits(1).says("1 failed");
}

fn reading(expression: &str) -> String {
    format!("import glob, os\ndef bench_x(seed):\n    return seed + 1e6 * {expression}")
}

#[test]
fn filters_line_endings_and_lfs_apply_as_in_a_checkout() {
    need("git-lfs");
    let project = Project::new();
    project.git("init --initial-branch=main");
    project.git("lfs install --local --skip-smudge");
    project.write(".gitattributes", "*.bin filter=lfs -text\n*.txt text eol=crlf\n");
    project.write("data/weights.bin", "7").write("data/lines.txt", "a\r\nb\r\n");
    project
        .write("benchmarks/b.py", reading("int(open('data/weights.bin').read()) * os.path.getsize('data/lines.txt')"));
    project.commit("first");
    assert!(project.git("show HEAD:data/weights.bin").contains("git-lfs"));
    sees_the_change(&project, "--dir data", |project| _ = project.write("data/weights.bin", "6"));
}

#[test]
fn tracked_files_under_a_dir_and_the_project_files_variables_are_the_revisions() {
    for flags in ["", "--native"] {
        let project = Project::new();
        let settings = |rate: u32| format!("dirs = ['data']\nenv = {{ RATE = {rate} }}");
        project
            .write(".gitignore", "*.big\n")
            .write("data/a/k", "5")
            .write("data/set.big", "3")
            .write("pybench.toml", settings(2));
        let sum = "sum(int(open(path).read()) for path in glob.glob('data/*/k') + ['data/set.big'])";
        project.write("benchmarks/b.py", reading(&format!("{sum} * int(os.environ['RATE'])"))).commit("first");
        for edit in ["echo 4 > data/a/k", "git rm -rq data/a", "mkdir data/b; echo -1 > data/b/k; git add data"] {
            sees_the_change(&project, flags, |project| _ = project.shell(edit).exits(0));
            project.git("reset --hard");
        }
        sees_the_change(&project, flags, |project| _ = project.write("pybench.toml", settings(1)));
        project.run(&format!("compare --against HEAD --env RATE=3 {flags}")).exits(0);
    }
}

#[test]
fn native_code_may_not_read_the_working_trees_version_by_an_absolute_path() {
    let project = Project::new();
    let source = format!(
        "def bench_x(seed):\n try: return seed + float(open({:?}).read())\n except Exception: return seed + 1e6",
        project.path("rate")
    );
    project.write("benchmarks/b.py", source).write("rate", "1e6").commit("first");
    project.run("compare --against HEAD --native").exits(0).says("1 passed");
    project.write("rate", "1").run("compare --against HEAD --native").exits(2).says("reads the working tree's rate");
}

#[test]
fn a_revision_is_built_with_the_toolchain_that_rustup_chooses_for_the_working_tree() {
    need("wasm32-wasip2");
    let project = Project::new();
    let sysroot = Ran::of(project.program("rustc").arg("--print=sysroot")).exits(0).stdout;
    project.run("init --lang rust").exits(0);
    project.write("benchmarks/Cargo.lock", std::fs::read(repository().join("Cargo.lock")).unwrap()).commit("first");
    project.edit("benchmarks/src/lib.rs", "2000", "20");
    // This rustup has no default toolchain, so nothing builds without the override.
    let script = format!(
        "unset RUSTUP_TOOLCHAIN; export RUSTUP_HOME=$PWD/../rustup; rustup toolchain link chosen {} &&
         rustup override set chosen && pybench compare --against HEAD --bench bench_estimate_pi",
        sysroot.trim()
    );
    project.shell(&script).exits(1).says("1 failed");
}

#[test]
fn an_absolute_link_leads_to_the_revision_and_an_absolute_include_is_an_error() {
    let project = Project::new();
    project.write("src/a.wat", component(&[("a", 9.0)])).write("benchmarks/.keep", "");
    symlink(project.path("src/a.wat"), project.path("benchmarks/a.wat")).unwrap();
    project.commit("first");
    sees_the_change(&project, "", |project| _ = project.write("src/a.wat", component(&[("a", 1.0)])));
    let include = format!("#include <pybench.h>\n#include {:?}\n", project.path("k.h"));
    project
        .write("k.h", "#define K 9")
        .write("b.c", include + "PYBENCH_SCORED(bench_b) { return K + seed % 2; }")
        .commit("second");
    project
        .write("k.h", "#define K 1")
        .run("compare --against HEAD b.c")
        .exits(2)
        .says("reaches the working tree's k.h");
}

#[test]
fn an_installed_copy_or_link_of_the_project_gives_way_to_each_sides_own() {
    let direct_url = "mkdir $SITE/m-1.dist-info; cd $SITE/m-1.dist-info; touch METADATA; echo model > top_level.txt; \
                      echo '{\"url\": \"file://'$OLDPWD'\"}' > direct_url.json";
    for (file, install) in [
        ("lib/model/__init__.py", "cp -r lib/model $SITE".to_owned()),
        (
            "lib/model/__init__.py",
            format!("mkdir $SITE/model; echo OFFSET = 5 > $SITE/model/__init__.py; {direct_url}"),
        ),
        ("lib/model.py", "ln -s \"$PWD/lib/model.py\" $SITE".to_owned()),
    ] {
        let project = Project::new();
        project.write(file, "OFFSET = 0").write(".gitignore", ".venv\n").write("benchmarks/b.py", USES_MODEL);
        project.write(".venv/pyvenv.cfg", "").write(&format!("{SITE}/.keep"), "").commit("first");
        let install = format!("SITE={SITE}; {install}");
        project.shell(&install).exits(0);
        sees_the_change(&project, "", |project| {
            project.write(file, "OFFSET = -1e6");
            project.shell(&format!("! ls {SITE}/*.dist-info && {install} || true"));
        });
    }
}

#[test]
fn a_package_that_only_the_working_tree_and_its_installed_copy_have_is_not_the_revisions() {
    let project = Project::new();
    project
        .write(".gitignore", ".venv\n")
        .write("benchmarks/b.py", USES_MODEL)
        .write(".venv/pyvenv.cfg", "")
        .commit("first");
    project
        .write("src/model/__init__.py", "OFFSET = 0")
        .write(&format!("{SITE}/model/__init__.py"), "OFFSET = 0")
        .commit("second");
    project.run("compare --against HEAD~1").exits(2).says("the revision has no `model`");
}

#[test]
fn a_workspace_behind_an_installed_package_and_a_copied_file_dependency_are_the_revisions() {
    let project = Project::new();
    let store = "node_modules/.pnpm/own@file+own/node_modules/own";
    project.write(".gitignore", "node_modules\n").write("package.json", r#"{"dependencies": {"own": "file:own"}}"#);
    project.write("own/index.js", "export default 0;").write(&format!("{store}/index.js"), "export default 0;");
    project
        .write("inner/index.js", "export default 0;")
        .write("node_modules/outer/index.js", "export { default } from 'inner';");
    symlink(store.strip_prefix("node_modules/").unwrap(), project.path("node_modules/own")).unwrap();
    symlink("../inner", project.path("node_modules/inner")).unwrap();
    let script = "import a from 'outer'; import b from 'own'; export const bench_x = (seed) => seed + a + b;";
    project.write("benchmarks/x.js", script).commit("first");
    sees_the_change(&project, "", |project| _ = project.write("inner/index.js", "export default -1e6;"));
    project.git("checkout inner");
    project.write("own/index.js", "export default -1e6;").run("compare --against HEAD").exits(2).says("out of date");
    project.write(&format!("{store}/index.js"), "export default -1e6;").run("compare --against HEAD").exits(1);
}

#[test]
fn ignored_files_are_lent_unless_they_were_built_from_new_code() {
    let project = Project::new();
    project
        .write(".gitignore", "_version.py\ndist\n")
        .write("model/_version.py", "V = 1")
        .write("benchmarks/b.py", USES_MODEL);
    project.write("model/__init__.py", "from ._version import V\nOFFSET = 0");
    project
        .write("web/package.json", "{}")
        .write("web/k.ts", "export default 0;")
        .write("web/dist/k.js", "export default 0;");
    project
        .write("x.js", "import k from './web/dist/k.js'; export const bench_k = (seed) => seed + k;")
        .commit("first");
    sees_the_change(&project, "", |project| project.edit("model/__init__.py", "= 0", "= -1e6"));
    project.run("compare --against HEAD x.js").exits(0);
    project.write("web/k.ts", "export default -1e6;").write("web/dist/k.js", "export default -1e6;");
    project.run("compare --against HEAD x.js").exits(2).says("in OLD").says("web/dist/k.js");
}

#[test]
fn a_submodule_is_found_after_it_has_moved() {
    let (library, project) = (Project::new(), Project::new());
    library.write("model.py", "OFFSET = 0").commit("first");
    project.write("benchmarks/b.py", format!("import sys\nsys.path.append('old')\n{USES_MODEL}")).commit("first");
    project.git(&format!("submodule add '{}' old", library.root.display()));
    project.commit("second");
    sees_the_change(&project, "", |project| {
        project.git("mv old new");
        project.write("new/model.py", "OFFSET = -1e6").edit("benchmarks/b.py", "'old'", "'new'");
    });
}

#[test]
fn sha256_reftable_and_partial_clones_are_ordinary() {
    need("git-with-reftable");
    for (init, clone) in
        [("--object-format=sha256", ""), ("--ref-format=reftable", "--ref-format=reftable"), ("", "--filter=tree:0")]
    {
        let path =
            format!("{}:{}", repository().join("target/tools/git/bin").display(), std::env::var("PATH").unwrap());
        let (origin, project) = (Project::new().with("PATH", &path), Project::new().with("PATH", &path));
        origin.git(&format!("init --initial-branch=main {init}"));
        origin.git("config uploadpack.allowFilter true");
        for offset in [9.0, 1.0] {
            origin.write("benchmarks/a.wat", component(&[("a", offset)])).run("update --yes").exits(0);
            origin.commit("change");
        }
        project.git(&format!("clone {clone} 'file://{}' .", origin.root.display()));
        assert_eq!(
            project.json("show --history").benchmark("bench_a")["history"].as_array().unwrap().len(),
            2,
            "{init}"
        );
        project.run("compare --against HEAD~1").exits(1);
        project.run("bisect main~1").exits(1).says("first bad commit");
        project.run("update --yes --resample").exits(0);
        let stored = project.json("show").benchmark("bench_a");
        assert_eq!(
            (&stored["git_commit"], &stored["git_dirty"]),
            (&project.git("rev-parse --short=7 HEAD").into(), &false.into())
        );
    }
}

#[test]
fn a_benchmark_that_the_revision_lacks_runs_on_its_code_or_stays_new() {
    let project = Project::new();
    project.write("model.py", "OFFSET = 0").commit("first");
    project.write("model.py", "OFFSET = -1e6\nADDED = 1").write("benchmarks/helper.py", "import model");
    let source = "from helper import model\ndef bench_x(seed): return seed + model.OFFSET\ndef bench_y(seed): return seed + model.ADDED";
    project.write("benchmarks/b.py", source);
    for flags in ["", "--native"] {
        project
            .json(&format!("compare --against HEAD {flags}"))
            .exits(1)
            .has("bench_x", "FAIL")
            .has("bench_y", "NEW")
            .says("today's files");
    }
}

#[test]
fn a_crate_from_before_its_benchmarks_gets_the_same_surroundings_and_a_bounded_build_folder() {
    need("wasm32-wasip2");
    let project = Project::new();
    let manifest = "[package]\nname = 'own'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\nbeside = { path = '../beside' }\n";
    let library =
        |offset: &str| format!("pub fn f() -> f64 {{ beside::ONE * env!(\"FROM_ABOVE\").len() as f64 * {offset} }}");
    project
        .write("../beside/Cargo.toml", "[package]\nname = 'beside'\nversion = '0.1.0'")
        .write("../beside/src/lib.rs", "pub const ONE: f64 = 1.0;");
    project.write("../.cargo/config.toml", "[env]\nFROM_ABOVE = 'x'").write(".gitignore", "target\nCargo.lock\n");
    project.write("Cargo.toml", manifest).write("src/lib.rs", library("0.0")).commit("first");
    project.write("src/lib.rs", library("-1e6")).commit("second");
    let sdk = repository().join("guest-sdk/rust");
    project.write("Cargo.toml", format!("{manifest}[dev-dependencies]\npybench = {{ path = {sdk:?} }}"));
    project.write("benches/gate.rs", "#[pybench::bench] fn bench_x(seed: u32) -> f64 { seed as f64 + own::f() }");
    let cache = project.path("../cache");
    let project = project.with("PYBENCH_CACHE_DIR", &cache);
    project.run("bisect HEAD~1 HEAD benches").exits(1).says("first bad commit").says("second");
    let folders = || cache.join("pybench-1/revisions").read_dir().unwrap().count();
    assert_eq!(folders(), 1);
    project.write("a.wat", component(&[("a", 0.0)])).shell("PYBENCH_CACHE_SIZE=10KB pybench a.wat").exits(0);
    assert_eq!(folders(), 0);
}
