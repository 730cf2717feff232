//! Adds an export to a component through which the host reaches its memory, which components keep to themselves.

use anyhow::{Context, Result};
use wasm_encoder::{
    Alias, CanonicalFunctionSection, CanonicalOption, ComponentAliasSection, ComponentExportKind,
    ComponentExportSection, ComponentSection, ComponentSectionId, ComponentTypeSection, ComponentValType, Encode,
    ExportKind, InstanceSection, ModuleArg, PrimitiveValType, RawSection,
};
use wasmparser::types::Types;
use wasmparser::{Parser, Payload, ValidPayload, Validator, WasmFeatures};

/// `func(pages: u32) -> list<u8>` grows the memory to that size, and returns its first byte.
pub const EXPORT: &str = "first-byte";
pub const PAGE_BYTES: u64 = 1 << 16;

/// The result goes to address 0, the far end of the stack.
const MODULE: &str = r#"(module
  (import "guest" "memory" (memory 1))
  (func (export "first-byte") (param $pages i32) (result i32)
    (drop (memory.grow (i32.sub (local.get $pages) (memory.size))))
    (i32.store (i32.const 0) (i32.const 0))
    (i32.store (i32.const 4) (i32.const 1))
    (i32.const 0)))"#;

fn types_of(component: &[u8]) -> Result<Types> {
    let (mut validator, mut ended) = (Validator::new_with_features(WasmFeatures::all()), None);
    for payload in Parser::new(0).parse_all(component) {
        if let ValidPayload::End(types) = validator.payload(&payload?)? {
            ended = Some(types);
        }
    }
    Ok(ended.expect("a valid component has an end"))
}

/// For a component that only wraps another, as the JavaScript engine does.
pub fn with_inner_memory_access(component: &[u8]) -> Result<Vec<u8>> {
    let inner = Parser::new(0).parse_all(component).map_while(Result::ok).find_map(|payload| match payload {
        Payload::ComponentSection { unchecked_range, .. } => Some(unchecked_range),
        _ => None,
    });
    let (inner, mut length) = (inner.context("it wraps no component")?, Vec::new());
    inner.len().encode(&mut length);
    let mut outer = component[..inner.start - length.len()].to_vec();
    with_memory_access(component[inner.clone()].to_vec())?.encode(&mut outer);
    outer.extend(&component[inner.end..]);

    let types = types_of(&outer)?;
    let types = types.as_ref();
    let has_export = |index: &u32| types[types.component_instance_at(*index)].exports.contains_key(EXPORT);
    let instance = (0..types.component_instance_count()).find(has_export).context("it makes no instance")?;
    let (mut aliases, mut exports) = (ComponentAliasSection::new(), ComponentExportSection::new());
    aliases.alias(Alias::InstanceExport { instance, kind: ComponentExportKind::Func, name: EXPORT });
    exports.export(EXPORT, ComponentExportKind::Func, types.component_function_count(), None);
    aliases.append_to_component(&mut outer);
    exports.append_to_component(&mut outer);
    Ok(outer)
}

/// For a component with one memory.
pub fn with_memory_access(mut component: Vec<u8>) -> Result<Vec<u8>> {
    let types = types_of(&component)?;
    let types = types.as_ref();
    // Each new item gets the next index of its kind.
    let (holder, list) = (types.core_instance_count(), types.component_type_count());

    let (mut instances, mut aliases) = (InstanceSection::new(), ComponentAliasSection::new());
    instances.export_items([("memory", ExportKind::Memory, 0)]);
    instances.instantiate(types.module_count(), [("guest", ModuleArg::Instance(holder))]);
    aliases.alias(Alias::CoreInstanceExport { instance: holder + 1, kind: ExportKind::Func, name: EXPORT });
    let mut signatures = ComponentTypeSection::new();
    signatures.defined_type().list(PrimitiveValType::U8);
    signatures.function().params([("pages", PrimitiveValType::U32)]).result(Some(ComponentValType::Type(list)));
    let (mut lifts, mut exports) = (CanonicalFunctionSection::new(), ComponentExportSection::new());
    lifts.lift(types.function_count(), list + 1, [CanonicalOption::Memory(0)]);
    exports.export(EXPORT, ComponentExportKind::Func, types.component_function_count(), None);

    RawSection { id: ComponentSectionId::CoreModule as u8, data: &wat::parse_str(MODULE)? }
        .append_to_component(&mut component);
    instances.append_to_component(&mut component);
    aliases.append_to_component(&mut component);
    signatures.append_to_component(&mut component);
    lifts.append_to_component(&mut component);
    exports.append_to_component(&mut component);
    Ok(component)
}
