//! Has compiled functions signal when they begin and end, and interpreters when their frame changes.

use anyhow::Result;
use wasm_encoder::{BlockType, InstructionSink};
use wasmparser::Operator;

use super::module::{Draft, Function, Module};
use super::signal::Signal;

/// CPython's loop, which takes the thread's state first.
const PYTHON_LOOP: &str = "_PyEval_EvalFrameDefault";
/// Of `current_frame` in `PyThreadState`.
const PYTHON_FRAME_OFFSET: i32 = 52;
/// Of `current_stack_frame` in `JSRuntime`.
const QUICKJS_FRAME_OFFSET: u64 = 652;

/// The module's functions are numbered from `first`.
pub fn with_call_signals(module: &Module, first: u32) -> Result<Option<Vec<u8>>> {
    let mut numbers = first..;
    module.edited(|function| signalling_calls(function, numbers.next().unwrap_or_default(), module.messenger))
}

/// `None` for one with several results, which counts as its caller.
fn signalling_calls(function: &Function, number: u32, messenger: u32) -> Result<Option<Vec<u8>>> {
    let block = match function.ty.results() {
        [] => BlockType::Empty,
        [result] if !result.is_reference_type() => BlockType::Result(match result {
            wasmparser::ValType::I32 => wasm_encoder::ValType::I32,
            wasmparser::ValType::I64 => wasm_encoder::ValType::I64,
            wasmparser::ValType::F32 => wasm_encoder::ValType::F32,
            wasmparser::ValType::F64 => wasm_encoder::ValType::F64,
            _ => wasm_encoder::ValType::V128,
        }),
        _ => return Ok(None),
    };
    let Draft { mut code, instructions, .. } = function.draft()?;
    Signal::Entering.send_number(number, messenger, &mut code);
    // The body's own `end` closes this block, so that a branch out of the function lands before the last signal.
    InstructionSink::new(&mut code).block(block);
    for (operator, bytes) in instructions {
        if matches!(operator, Operator::Return | Operator::ReturnCall { .. } | Operator::ReturnCallIndirect { .. }) {
            Signal::Leaving.send_number(number, messenger, &mut code);
        }
        code.extend(bytes);
    }
    Signal::Leaving.send_number(number, messenger, &mut code);
    InstructionSink::new(&mut code).end();
    Ok(Some(code))
}

pub fn with_python_frames(module: &Module) -> Result<Option<Vec<u8>>> {
    module.edited(|function| {
        if !function.names.contains(&PYTHON_LOOP) {
            return Ok(None);
        }
        let Draft { mut code, spare, instructions } = function.draft()?;
        let mut has_address = false;
        for (position, (operator, bytes)) in instructions.iter().enumerate() {
            has_address |= matches!(
                &instructions[position.saturating_sub(2)..=position],
                [
                    (Operator::LocalGet { local_index: 0 }, _),
                    (Operator::I32Const { value: PYTHON_FRAME_OFFSET }, _),
                    (Operator::I32Add, _)
                ]
            );
            if matches!(operator, Operator::I32Store { .. }) && std::mem::take(&mut has_address) {
                InstructionSink::new(&mut code).local_tee(spare);
                Signal::PythonFrame.send_through(spare, module.messenger, &mut code);
            }
            code.extend(*bytes);
        }
        Ok(Some(code))
    })
}

pub fn with_javascript_frames(module: &Module) -> Result<Option<Vec<u8>>> {
    module.edited(|function| {
        let Draft { mut code, spare, instructions } = function.draft()?;
        for (operator, bytes) in instructions {
            if matches!(operator, Operator::I32Store { memarg } if memarg.offset == QUICKJS_FRAME_OFFSET) {
                let (runtime, frame) = (spare, spare + 1);
                InstructionSink::new(&mut code).local_set(frame).local_tee(runtime).local_get(frame);
                Signal::FrameOwner.send_through(runtime, module.messenger, &mut code);
                Signal::JavaScriptFrame.send_through(frame, module.messenger, &mut code);
            }
            code.extend(bytes);
        }
        Ok(Some(code))
    })
}

pub fn is_python(module: &Module) -> bool {
    module.functions.iter().any(|function| function.names.contains(&PYTHON_LOOP))
}

/// As its source spells it.
pub fn readable_name(function: &Function) -> String {
    let Some(symbol) = function.names.first() else { return format!("function {}", function.index) };
    // The linker numbers namesakes, and not alike in two builds.
    let symbol = &symbol.rsplit_once('.').filter(|(_, end)| end.parse::<u32>().is_ok()).map_or(*symbol, |own| own.0);
    let as_cpp =
        || cpp_demangle::Symbol::new(symbol.as_bytes()).ok().filter(|_| symbol.starts_with("_Z"))?.demangle().ok();
    rustc_demangle::try_demangle(symbol)
        .ok()
        .map(|name| format!("{name:#}"))
        .or_else(as_cpp)
        .unwrap_or((*symbol).to_owned())
}
