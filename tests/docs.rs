//! The manual's examples run. In a page, a block marked `file=PATH` is written, a `sh` block is run
//! line by line (`# exit N` gives the code to expect), and a `sh manual` block is left alone.

use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::support::*;

const GO_PAGE: &str = "bare-exports.md";

fn pages() -> Vec<PathBuf> {
    let docs = repository().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().unwrap() == "md").chain([repository().join("README.md")]).collect()
}

fn blocks(page: &Path) -> Vec<(String, String)> {
    let (text, mut blocks, mut is_open) = (std::fs::read_to_string(page).unwrap(), Vec::new(), false);
    for event in Parser::new(&text) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                blocks.push((info.to_string(), String::new()));
                is_open = true;
            }
            Event::Text(code) if is_open => blocks.last_mut().unwrap().1 += &code,
            _ => is_open = false,
        }
    }
    blocks
}

/// Returns how many commands ran.
fn follow(page: &Path) -> usize {
    let project = Project::new().with("CARGO_TARGET_DIR", shared_cache().with_file_name("cargo-docs"));
    project.write("README", "").commit("first");
    project.git("config user.name pybench");
    project.git("config user.email pybench@example.invalid");
    let mut commands = 0;
    for (info, code) in blocks(page) {
        if let Some((_, path)) = info.split_once(" file=") {
            project.write(path, &code);
        }
        for line in code.lines().filter(|_| info == "sh") {
            let ran = project.shell(line);
            let expected = line.split_once("# exit ").map_or(0, |(_, code)| code[..1].parse().unwrap());
            assert_eq!(ran.code, Some(expected), "{}: {line}\n{}{}", page.display(), ran.stdout, ran.stderr);
            commands += 1;
        }
    }
    commands
}

#[test]
fn the_commands_work() {
    need("wasm32-wasip2");
    assert!(pages().iter().filter(|page| !page.ends_with(GO_PAGE)).map(|page| follow(page)).sum::<usize>() > 30);
}

#[test]
#[ignore = "needs Go; scripts/check-go.sh runs it"]
fn the_go_recipe_works() {
    assert!(follow(&repository().join("docs").join(GO_PAGE)) > 3);
}

#[test]
#[ignore = "needs actionlint; ./test.sh runs it where it can"]
fn the_workflows_pass_actionlint() {
    need("actionlint");
    let workflows: Vec<_> = pages().iter().flat_map(|page| blocks(page)).filter(|(info, _)| info == "yaml").collect();
    assert_eq!(workflows.len(), 3);
    for (_, workflow) in workflows {
        Ran::of(Project::new().write("workflow.yml", workflow).program("actionlint").arg("workflow.yml")).exits(0);
    }
}

#[test]
fn links_lead_somewhere() {
    for page in pages() {
        for event in Parser::new(&std::fs::read_to_string(&page).unwrap()) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else { continue };
            let target = page.with_file_name(dest_url.split('#').next().unwrap());
            assert!(dest_url.starts_with("https://") || target.exists(), "{}: {dest_url}", page.display());
        }
    }
}

#[test]
fn the_reference_has_every_command_and_flag() {
    let reference = std::fs::read_to_string(repository().join("docs/commands.md")).unwrap();
    let (project, flag) = (Project::new(), regex::Regex::new("--[a-z-]+").unwrap());
    let help = project.run("--help").exits(0).stdout;
    let commands =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.contains("help"));
    for command in commands.filter(|line| !line.starts_with("   ")).map(|line| line.split_whitespace().next().unwrap())
    {
        assert!(reference.contains(&format!("`{command}")), "{command}");
        for flag in flag.find_iter(&project.run(&format!("{command} --help")).exits(0).stdout) {
            assert!(reference.contains(flag.as_str()), "{command} {}", flag.as_str());
        }
    }
}
