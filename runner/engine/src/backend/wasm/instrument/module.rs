//! Replaces the bodies of functions, in every core module of a component. No function, table or type changes its index.

use std::collections::HashMap;

use anyhow::{Context, Result};
use wasm_encoder::{
    CodeSection, ComponentSection, ComponentSectionId, Encode, RawSection, RefType, Section, SectionId, TableType,
};
use wasmparser::{
    BinaryReader, Chunk, CompositeInnerType, ExternalKind, FuncType, FunctionBody, KnownCustom, Name, Operator, Parser,
    Payload, TypeRef,
};

use super::signal::Signal;

/// The type of a function with one 64-bit parameter and no result.
const TAKES_I64: [u8; 4] = [0x60, 1, 0x7e, 0];

/// One that a module defines.
pub struct Function<'a> {
    pub index: u32,
    /// From the section of names, and as an export.
    pub names: Vec<&'a str>,
    pub ty: FuncType,
    pub body: FunctionBody<'a>,
}

/// A function's body, taken apart.
pub struct Draft<'a> {
    /// The start of the new body, which declares its locals.
    pub code: Vec<u8>,
    /// The index of the first of two 32-bit locals that the old body does not use.
    pub spare: u32,
    /// Those of the old body, with their bytes.
    pub instructions: Vec<(Operator<'a>, &'a [u8])>,
}

impl<'a> Function<'a> {
    pub fn draft(&self) -> Result<Draft<'a>> {
        const TWO_I32: [u8; 2] = [2, 0x7f];
        let (bytes, start) = (self.body.as_bytes(), self.body.range().start);
        let (mut operators, mut instructions) = (self.body.get_operators_reader()?, Vec::new());
        let code = with_item(&bytes[..operators.original_position() - start], &TWO_I32)?;
        while !operators.eof() {
            let (operator, offset) = operators.read_with_offset()?;
            instructions.push((operator, &bytes[offset - start..operators.original_position() - start]));
        }
        let declared = self.body.get_locals_reader()?.into_iter().map(|group| Ok(group?.0)).sum::<Result<u32>>()?;
        Ok(Draft { code, spare: self.ty.params().len() as u32 + declared, instructions })
    }
}

#[derive(Default)]
pub struct Module<'a> {
    pub functions: Vec<Function<'a>>,
    /// The index that the table for signals gets.
    pub signal_table: u32,
    /// And that of the function which `Signal::messenger` gives.
    pub messenger: u32,
    types: u32,
    sections: Vec<RawSection<'a>>,
}

impl<'a> Module<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let (mut module, mut types, mut signatures, mut bodies) = (Self::default(), Vec::new(), Vec::new(), Vec::new());
        let (mut imported, mut names) = (0, HashMap::<u32, Vec<&str>>::new());
        for payload in Parser::new(0).parse_all(bytes) {
            let payload = payload?;
            module.sections.extend(payload.as_section().map(|(id, range)| RawSection { id, data: &bytes[range] }));
            match payload {
                Payload::TypeSection(groups) => {
                    for group in groups {
                        types.extend(group?.into_types().map(|ty| ty.composite_type.inner));
                    }
                }
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        match import?.ty {
                            TypeRef::Func(_) | TypeRef::FuncExact(_) => imported += 1,
                            TypeRef::Table(_) => module.signal_table += 1,
                            _ => {}
                        }
                    }
                }
                Payload::FunctionSection(indices) => signatures = indices.into_iter().collect::<Result<_, _>>()?,
                Payload::TableSection(tables) => module.signal_table += tables.count(),
                Payload::ExportSection(exports) => {
                    for export in exports.into_iter().flatten().filter(|export| export.kind == ExternalKind::Func) {
                        names.entry(export.index).or_default().push(export.name);
                    }
                }
                Payload::CodeSectionEntry(body) => bodies.push(body),
                Payload::CustomSection(section) => {
                    let KnownCustom::Name(parts) = section.as_known() else { continue };
                    for part in parts.into_iter().map_while(Result::ok) {
                        let Name::Function(functions) = part else { continue };
                        for own in functions.into_iter().map_while(Result::ok) {
                            names.entry(own.index).or_default().insert(0, own.name);
                        }
                    }
                }
                _ => {}
            }
        }
        for ((index, signature), body) in (imported..).zip(signatures).zip(bodies) {
            let Some(CompositeInnerType::Func(ty)) = types.get(signature as usize) else {
                anyhow::bail!("function {index} has no function type");
            };
            module.functions.push(Function {
                index,
                names: names.remove(&index).unwrap_or_default(),
                ty: ty.clone(),
                body,
            });
        }
        (module.messenger, module.types) = (imported + module.functions.len() as u32, types.len() as u32);
        Ok(module)
    }

    /// `edit` gives a new body, or `None` for a function that stays. `None` if all do.
    pub fn edited(&self, edit: impl FnMut(&Function) -> Result<Option<Vec<u8>>>) -> Result<Option<Vec<u8>>> {
        let bodies = self.functions.iter().map(edit).collect::<Result<Vec<_>>>()?;
        bodies.iter().any(Option::is_some).then(|| self.with_bodies(&bodies)).transpose()
    }

    fn with_bodies(&self, bodies: &[Option<Vec<u8>>]) -> Result<Vec<u8>> {
        let (mut output, mut has_table) = (wasm_encoder::Module::HEADER.to_vec(), false);
        for section in &self.sections {
            let is_before_tables = section.id < SectionId::Table as u8;
            if !is_before_tables && !std::mem::replace(&mut has_table, true) {
                let is_tables = section.id == SectionId::Table as u8;
                let data = with_signal_table(if is_tables { section.data } else { &[0] })?;
                RawSection { id: SectionId::Table as u8, data: &data }.append_to(&mut output);
                if is_tables {
                    continue;
                }
            }
            if section.id == SectionId::Code as u8 {
                let mut code = CodeSection::new();
                for (function, body) in self.functions.iter().zip(bodies) {
                    code.raw(body.as_deref().unwrap_or(function.body.as_bytes()));
                }
                code.raw(&Signal::messenger(self.signal_table)).append_to(&mut output);
            } else if section.id == SectionId::Type as u8 {
                RawSection { id: section.id, data: &with_item(section.data, &TAKES_I64)? }.append_to(&mut output);
            } else if section.id == SectionId::Function as u8 {
                let mut signature = Vec::new();
                self.types.encode(&mut signature);
                RawSection { id: section.id, data: &with_item(section.data, &signature)? }.append_to(&mut output);
            } else {
                section.append_to(&mut output);
            }
        }
        Ok(output)
    }
}

/// Adds an item to a list that starts with its length.
fn with_item(list: &[u8], item: &[u8]) -> Result<Vec<u8>> {
    let (mut reader, mut longer) = (BinaryReader::new(list, 0), Vec::new());
    (reader.read_var_u32()? + 1).encode(&mut longer);
    Ok([&longer, &list[reader.current_position()..], item].concat())
}

fn with_signal_table(tables: &[u8]) -> Result<Vec<u8>> {
    let mut table = Vec::new();
    TableType { element_type: RefType::FUNCREF, table64: true, minimum: 0, maximum: Some(0), shared: false }
        .encode(&mut table);
    with_item(tables, &table)
}

/// Copies a component. `edit` gives the new bytes of each core module that is to change.
pub fn rewrite_component(bytes: &[u8], edit: &mut dyn FnMut(&Module) -> Result<Option<Vec<u8>>>) -> Result<Vec<u8>> {
    let (mut parser, mut offset, mut output) = (Parser::new(0), 0, Vec::with_capacity(bytes.len()));
    loop {
        let Chunk::Parsed { consumed, payload } = parser.parse(&bytes[offset..], true)? else {
            unreachable!("all the bytes are there")
        };
        let inner = |range: &std::ops::Range<usize>| bytes.get(range.clone()).context("it is truncated");
        let (end, replacement) = match &payload {
            Payload::End(_) => return Ok(output),
            Payload::ModuleSection { unchecked_range: range, .. } => {
                (range.end, edit(&Module::parse(inner(range)?)?)?.map(|own| (ComponentSectionId::CoreModule, own)))
            }
            Payload::ComponentSection { unchecked_range: range, .. } => {
                (range.end, Some((ComponentSectionId::Component, rewrite_component(inner(range)?, edit)?)))
            }
            _ => (offset + consumed, None),
        };
        match replacement {
            Some((id, data)) => RawSection { id: id as u8, data: &data }.append_to_component(&mut output),
            None => output.extend(&bytes[offset..end]),
        }
        offset = end;
    }
}
