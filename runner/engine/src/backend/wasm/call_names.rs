//! Gives the functions in a tree of calls the names that their sources have.

use anyhow::Result;
use pybench_core::model::Stacks;

use super::protocol::{CallNode, Callee};
use super::{Guest, instrument};

/// What comes before a Python file's own path, longest first.
const GUEST_FOLDERS: [&str; 5] = ["/.pybench/site-packages/", "/.pybench/root/", "/.pybench/", "/./", "/"];

/// The file that each line of a bundle is from, by the comments that esbuild puts above each one's code.
fn files_by_line(script: &str) -> Vec<&str> {
    let mut file = "";
    let of_line = |line| {
        file = str::strip_prefix(line, "  // ").unwrap_or(file);
        file
    };
    script.lines().map(of_line).collect()
}

/// No name has a line in it, since lines move between two builds.
pub fn stacks(guest: &Guest, nodes: Vec<CallNode>) -> Result<Stacks> {
    let compiled = match guest.bundle {
        Some(_) => Vec::new(),
        None => instrument::function_names(&guest.code.contents.read()?),
    };
    let script = guest.bundle.as_ref().and_then(|bundle| bundle.get("main.js")).map(|own| own.read()).transpose()?;
    let script = String::from_utf8_lossy(script.as_deref().unwrap_or_default());
    let files = files_by_line(&script);
    let name = |callee: Callee| match callee {
        Callee::Compiled { number } => compiled.get(number as usize).cloned().unwrap_or_default(),
        Callee::Python { name, file } => {
            format!("{name} ({})", GUEST_FOLDERS.iter().find_map(|folder| file.strip_prefix(folder)).unwrap_or(&file))
        }
        Callee::JavaScript { name, line_in_bundle } => {
            let file = files.get((line_in_bundle as usize).saturating_sub(1)).filter(|own| !own.is_empty());
            format!("{} ({})", if name.is_empty() { "<anonymous>" } else { &name }, file.unwrap_or(&"esbuild"))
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
