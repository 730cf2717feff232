//! Component files, and the sections that `pybench build` adds to them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use wasm_encoder::{ComponentSection, CustomSection};
use wasmparser::{Chunk, KnownCustom, Parser, Payload};

use super::{Bundle, Code, Guest};
use crate::files;
use crate::toolchain::Pedigree;
use pybench_core::model::limits;

/// A custom section at the very end, so that the code before it is shared with other builds.
const SECTION: &str = "pybench:built-1";
/// Comes just before it, and holds JSON.
const PEDIGREE_SECTION: &str = "pybench:pedigree-1";

#[derive(Default, Serialize, Deserialize)]
struct Appendix {
    /// From the folder of the component file.
    source: Option<PathBuf>,
    /// Empty for code that was compiled whole.
    bundle: BTreeMap<String, Vec<u8>>,
}

pub struct Loaded {
    pub guest: Guest,
    /// What `pybench build` made it from.
    pub source: Option<PathBuf>,
    pub pedigree: Option<Pedigree>,
}

pub fn load(path: &Path) -> Result<Loaded> {
    let size = path.metadata().context("cannot read it")?.len();
    ensure!(size <= limits::COMPONENT_BYTES, "a file of {size} bytes is past the limit of 512 MiB for a component");
    let mut bytes = files::read(path)?;
    if path.extension() == Some("wat".as_ref()) {
        bytes = wat::parse_str(files::decode(&bytes)?).context("not a component in the WebAssembly text format")?;
    }
    if Parser::is_core_wasm(&bytes) {
        bail!(
            "it is a core WebAssembly module, not a component. Build for wasm32-wasip2, or wrap it with \
             `wasm-tools component embed` and `wasm-tools component new`; or give pybench the source"
        );
    }
    ensure!(Parser::is_component(&bytes), "it is not a WebAssembly component");
    let pedigree = split_off(&mut bytes, PEDIGREE_SECTION)
        .and_then(|data| Ok(data.map(|data| serde_json::from_slice(&data)).transpose()?));
    let appendix =
        split_off(&mut bytes, SECTION).and_then(|data| Ok(data.map(|data| postcard::from_bytes(&data)).transpose()?));
    let appendix: Appendix = appendix.context("not a valid component")?.unwrap_or_default();
    let source = appendix.source.map(|source| files::resolved(&files::folder_of(path).join(source)));
    let code = Code::new(bytes);
    let bundle: Bundle = appendix.bundle.into_iter().map(|(path, bytes)| (path, bytes.into())).collect();
    let guest = Guest::with_bundle(code, bundle);
    Ok(Loaded { guest, source, pedigree: pedigree.context("not a valid component")? })
}

/// Removes a custom section, and returns its data.
fn split_off(bytes: &mut Vec<u8>, name: &str) -> Result<Option<Vec<u8>>> {
    let (mut parser, mut offset) = (Parser::new(0), 0);
    while let Chunk::Parsed { consumed, payload } =
        parser.parse(bytes.get(offset..).context("it is truncated")?, true)?
    {
        match payload {
            Payload::CustomSection(section) if section.name() == name => {
                let data = section.data().to_vec();
                bytes.drain(offset..offset + consumed);
                return Ok(Some(data));
            }
            Payload::ModuleSection { unchecked_range, .. } | Payload::ComponentSection { unchecked_range, .. } => {
                offset += unchecked_range.len();
            }
            Payload::End(_) => break,
            _ => {}
        }
        offset += consumed;
    }
    Ok(None)
}

/// One file that holds the whole guest.
pub fn pack(guest: &Guest, source: Option<PathBuf>, pedigree: Option<&Pedigree>) -> Result<Vec<u8>> {
    let source = source.filter(|source| source.to_str().is_some());
    let bundle = guest.bundle.iter().flatten().map(|(path, contents)| Ok((path.clone(), contents.read()?.into())));
    let data = postcard::to_stdvec(&Appendix { source, bundle: bundle.collect::<Result<_>>()? })?;
    let mut bytes = guest.code.contents.read()?.into_owned();
    if let Some(pedigree) = pedigree {
        let data = serde_json::to_vec(pedigree)?;
        CustomSection { name: PEDIGREE_SECTION.into(), data: data.into() }.append_to_component(&mut bytes);
    }
    CustomSection { name: SECTION.into(), data: data.into() }.append_to_component(&mut bytes);
    Ok(bytes)
}

/// The compilers that a component's `producers` sections name.
pub fn compiler_of(bytes: &[u8]) -> Option<String> {
    let mut compilers = Vec::new();
    for payload in Parser::new(0).parse_all(bytes).map_while(Result::ok) {
        let Payload::CustomSection(section) = payload else { continue };
        let KnownCustom::Producers(fields) = section.as_known() else { continue };
        let tools = fields
            .into_iter()
            .flatten()
            .filter(|field| field.name == "processed-by")
            .flat_map(|field| field.values)
            .flatten();
        let version = |version: &str| version.split(' ').next().unwrap_or_default().to_owned();
        compilers.extend(
            tools
                .filter(|tool| !tool.name.starts_with("wit-"))
                .map(|tool| format!("{} {}", tool.name, version(tool.version))),
        );
    }
    Some(compilers.into_iter().sorted().dedup().join(", ")).filter(|names| !names.is_empty())
}
