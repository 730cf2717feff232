//! Makes a side module of Emscripten's fit to be linked by componentize-py.

use std::collections::HashMap;
use std::convert::Infallible;

use anyhow::Result;
use wasm_encoder::reencode::{Error, Reencode};
use wasm_encoder::{CodeSection, ExportSection, ImportSection, Instruction, Module};
use wasmparser::{Export, FunctionBody, ImportSectionReader, Operator, Parser, Payload, TypeRef};

/// With this before it, the extension exports what stands in for a name.
const STAND_IN: &str = "emscripten_";

#[derive(Default)]
struct Symbols<'a> {
    imported_functions: Vec<&'a str>,
    exports: HashMap<&'a str, u32>,
}

impl<'a> Symbols<'a> {
    fn of(module: &'a [u8]) -> Result<Self> {
        let mut symbols = Self::default();
        for payload in Parser::new(0).parse_all(module) {
            match payload? {
                Payload::ImportSection(section) => {
                    for import in section.into_imports() {
                        let import = import?;
                        symbols.imported_functions.extend(matches!(import.ty, TypeRef::Func(_)).then_some(import.name));
                    }
                }
                Payload::ExportSection(section) => {
                    for export in section {
                        symbols.exports.extend([export.map(|export| (export.name, export.index))?]);
                    }
                }
                _ => {}
            }
        }
        Ok(symbols)
    }
}

struct Adapter<'a> {
    name: &'a str,
    own: Symbols<'a>,
    extension: Symbols<'a>,
}

/// `extension` is the library that has the stand-ins.
pub fn adapt(module: &[u8], name: &str, extension: &[u8]) -> Result<Vec<u8>> {
    let mut adapted = Module::new();
    let mut adapter = Adapter { name, own: Symbols::of(module)?, extension: Symbols::of(extension)? };
    adapter.parse_core_module(&mut adapted, Parser::new(0), module)?;
    Ok(adapted.finish())
}

impl Adapter<'_> {
    fn stand_in(&self, symbol: &str) -> Option<String> {
        Some(format!("{STAND_IN}{symbol}")).filter(|name| self.extension.exports.contains_key(&**name))
    }

    /// All modules are linked into one space of names, and several of them export the same ones.
    fn qualified(&self, symbol: &str) -> String {
        let is_public = symbol.starts_with("PyInit_") || symbol.starts_with("__wasm_");
        if self.own.exports.contains_key(symbol) && !is_public {
            format!("{}:{symbol}", self.name)
        } else {
            symbol.to_owned()
        }
    }
}

impl Reencode for Adapter<'_> {
    type Error = Infallible;

    fn parse_import_section(&mut self, imports: &mut ImportSection, section: ImportSectionReader) -> Result<(), Error> {
        for import in section.into_imports() {
            let import = import?;
            if !matches!(import.ty, TypeRef::Tag(_)) {
                let name = self.stand_in(import.name).unwrap_or_else(|| self.qualified(import.name));
                imports.import(import.module, &name, self.entity_type(import.ty)?);
            }
        }
        Ok(())
    }

    fn parse_export(&mut self, exports: &mut ExportSection, export: Export) -> Result<(), Error> {
        exports.export(&self.qualified(export.name), self.export_kind(export.kind)?, export.index);
        Ok(())
    }

    /// Neither engine has this kind of exceptions. A throw ends the run, so `try` is a block, and handlers go.
    fn parse_function_body(&mut self, code: &mut CodeSection, body: FunctionBody) -> Result<(), Error> {
        let mut function = self.new_function_with_parsed_locals(&body)?;
        // How many blocks are open from the outermost handler inwards.
        let mut handler_depth = 0;
        for operator in body.get_operators_reader()? {
            let operator = operator?;
            let is_end = matches!(operator, Operator::End | Operator::Delegate { .. });
            match operator {
                Operator::Catch { .. } | Operator::CatchAll if handler_depth == 0 => handler_depth = 1,
                Operator::Block { .. } | Operator::Loop { .. } | Operator::If { .. } | Operator::Try { .. }
                    if handler_depth > 0 =>
                {
                    handler_depth += 1
                }
                _ if is_end && handler_depth > 0 => handler_depth -= 1,
                _ => {}
            }
            if handler_depth == 0 {
                function.instruction(&match operator {
                    _ if is_end => Instruction::End,
                    Operator::Try { blockty } => Instruction::Block(self.block_type(blockty)?),
                    Operator::Throw { .. } | Operator::Rethrow { .. } => Instruction::Unreachable,
                    // A C++ template is imported as well as exported, and need not go round by the linker.
                    Operator::Call { function_index } => {
                        let imported = self
                            .own
                            .imported_functions
                            .get(function_index as usize)
                            .filter(|name| self.stand_in(name).is_none());
                        Instruction::Call(
                            *imported.and_then(|name| self.own.exports.get(name)).unwrap_or(&function_index),
                        )
                    }
                    other => self.instruction(other)?,
                });
            }
        }
        code.function(&function);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn handlers_go_and_names_become_the_modules_own_or_the_extensions() {
        let module = r#"(module
            (import "env" "clock" (func)) (import "env" "twice" (func)) (import "env" "thrown" (tag))
            (func (export "twice") try call 0 call 1 catch 0 block rethrow 1 end end))"#;
        let extension = wat::parse_str(r#"(module (func (export "emscripten_clock")))"#).unwrap();
        let expected = r#"(module
            (import "env" "emscripten_clock" (func)) (import "env" "m:twice" (func))
            (func (export "m:twice") block call 0 call 2 end))"#;
        assert_eq!(
            adapt(&wat::parse_str(module).unwrap(), "m", &extension).unwrap(),
            wat::parse_str(expected).unwrap()
        );
    }
}
