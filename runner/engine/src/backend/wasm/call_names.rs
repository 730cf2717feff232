//! Gives the functions in a tree of calls the names that their sources have.

use std::sync::LazyLock;

use anyhow::Result;
use pybench_core::model::Stacks;
use regex::Regex;

use super::protocol::{CallNode, Callee};
use super::{Guest, instrument};

/// What comes before a Python file's own path, longest first.
const GUEST_FOLDERS: [&str; 4] = ["/.pybench/site-packages/", "/.pybench/root/", "/.pybench/", "/"];

/// The file that each line of a bundle is from, by the comments that esbuild puts above each one's code.
fn files_by_line(script: &str) -> Vec<&str> {
    let mut file = "";
    let of_line = |line| {
        file = str::strip_prefix(line, "  // ").unwrap_or(file);
        file
    };
    script.lines().map(of_line).collect()
}

/// QuickJS keeps no name in the code of a method or of an assigned function, but esbuild gives each a line of its own.
fn name_on_line(lines: &[&str], position: usize) -> Option<String> {
    static METHOD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^\s*(?:(?:static|get|set) )*\*?(#?[\w$]+)\(.*\) \{$").expect("it is valid"));
    static ASSIGNED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([\w$.]+)(?: =|:) (?:function\b|\([^()]*\) =>)").expect("it is valid"));
    static CLASS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([\w$]+) = class\b|\bclass ([\w$]+)").expect("it is valid"));
    let (line, indent) = (lines.get(position)?, |line: &str| line.len() - line.trim_start().len());
    let Some(method) = METHOD.captures(line) else { return Some(ASSIGNED.captures(line)?[1].to_owned()) };
    let holder = lines[..position].iter().rfind(|own| !own.is_empty() && indent(own) < indent(line));
    let class = holder.and_then(|own| CLASS.captures(own)).map(|found| format!("{}.", found.extract::<1>().1[0]));
    Some(class.unwrap_or_default() + &method[1])
}

/// No name has a line in it, since lines move between two builds.
pub fn stacks(guest: &Guest, nodes: Vec<CallNode>) -> Result<Stacks> {
    let compiled = match guest.is_interpreted() {
        true => Vec::new(),
        false => instrument::function_names(&guest.code.contents.read()?),
    };
    let script = guest.bundle.as_ref().and_then(|bundle| bundle.get("main.js")).map(|own| own.read()).transpose()?;
    let script = String::from_utf8_lossy(script.as_deref().unwrap_or_default());
    let (files, lines) = (files_by_line(&script), Vec::from_iter(script.lines()));
    let name = |callee: Callee| match callee {
        Callee::Compiled { number } => compiled.get(number as usize).cloned().unwrap_or_default(),
        Callee::Python { name, file } => {
            format!("{name} ({})", GUEST_FOLDERS.iter().find_map(|folder| file.strip_prefix(folder)).unwrap_or(&file))
        }
        Callee::JavaScript { name, line_in_bundle } => {
            let position = (line_in_bundle as usize).saturating_sub(1);
            let name = Some(name).filter(|own| !own.is_empty()).or_else(|| name_on_line(&lines, position));
            let file = files.get(position).filter(|own| !own.is_empty());
            format!("{} ({})", name.as_deref().unwrap_or("<anonymous>"), file.unwrap_or(&"esbuild"))
        }
    };
    let (mut chains, mut stacks) = (Vec::<Vec<String>>::new(), Stacks::new());
    for CallNode { call, fuel } in nodes {
        chains.push(call.map_or(Vec::new(), |(caller, callee)| [chains[caller].clone(), vec![name(callee)]].concat()));
        if fuel != 0.0 {
            *stacks.entry(chains[chains.len() - 1].clone()).or_default() += fuel;
        }
    }
    Ok(stacks)
}

#[cfg(test)]
mod tests {
    #[test]
    fn methods_and_assigned_functions_are_named_by_their_lines() {
        let lines = [
            "var A = class _A {",
            "  static *of(x) {",
            "    x.map((y) => y);",
            "var f = (a) => a;",
            "  g: function() {",
        ];
        let names = [1, 2, 3, 4].map(|position| super::name_on_line(&lines, position));
        assert_eq!(names.each_ref().map(Option::as_deref), [Some("A.of"), None, Some("f"), Some("g")]);
    }
}
