//! Has the allocator's functions signal what they do. They are known by their names, so no SDK has to wrap them,
//! and a user's own allocator is seen too.

use anyhow::Result;
use wasm_encoder::{BlockType, InstructionSink};
use wasmparser::{Operator, ValType};

use super::module::{Draft, Function, Module};
use super::signal::Signal;

/// What an allocator's function does, by the positions of its parameters.
#[derive(Clone, Copy)]
enum Role {
    Allocates {
        size: u32,
        times: Option<u32>,
        replaces: Option<u32>,
    },
    /// It writes the address to where its first parameter points.
    AllocatesAt {
        size: u32,
    },
    Frees {
        block: u32,
    },
}

const fn allocates(size: u32) -> Role {
    Role::Allocates { size, times: None, replaces: None }
}

const fn replaces(block: u32, size: u32) -> Role {
    Role::Allocates { size, times: None, replaces: Some(block) }
}

/// By the end of a mangled symbol, whose start differs from one compiler to the next. Optimising the whole program drops
/// the parameters that an allocator does not use, such as the alignment.
fn rust_role(name: &str, parameters: usize) -> Option<Role> {
    match (name.rsplit_once("__rust_")?.1, parameters as u32) {
        ("alloc" | "alloc_zeroed", 1..=2) => Some(allocates(0)),
        ("realloc", count @ 2..=4) => Some(replaces(0, count - 1)),
        ("dealloc", 1..=3) => Some(Role::Frees { block: 0 }),
        _ => None,
    }
}

/// Under which wasi-libc and Zig define them.
const C_PREFIXES: [&str; 3] = ["dl", "__libc_", "c.malloc."];
/// With their numbers of parameters.
const C: [(&str, usize, Role); 7] = [
    ("malloc", 1, allocates(0)),
    ("calloc", 2, Role::Allocates { size: 1, times: Some(0), replaces: None }),
    ("realloc", 2, replaces(0, 1)),
    ("aligned_alloc", 2, allocates(1)),
    ("memalign", 2, allocates(1)),
    ("posix_memalign", 3, Role::AllocatesAt { size: 2 }),
    ("free", 1, Role::Frees { block: 0 }),
];

fn role_of(function: &Function) -> Option<Role> {
    let parameters = function.ty.params().len();
    let named = |name: &&str| {
        let plain = C_PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
        let in_c = C.iter().find(|own| (own.0, own.1) == (plain, parameters));
        in_c.map(|own| own.2).or_else(|| rust_role(name, parameters))
    };
    let role = function.names.iter().find_map(named)?;
    let results = usize::from(!matches!(role, Role::Frees { .. }));
    let are_addresses = |types: &[ValType], count| types.len() == count && types.iter().all(|ty| *ty == ValType::I32);
    (are_addresses(function.ty.params(), parameters) && are_addresses(function.ty.results(), results)).then_some(role)
}

pub fn has_allocator(module: &Module) -> bool {
    module.functions.iter().filter_map(role_of).any(|role| matches!(role, Role::Allocates { .. }))
}

/// `None` for a module that has no allocator.
pub fn with_signals(module: &Module) -> Result<Option<Vec<u8>>> {
    module.edited(|function| role_of(function).map_or(Ok(None), |role| signalling(function, role, module.signal_table)))
}

/// `None` for a function that leaves through a tail call, so that only its callee can signal.
fn signalling(function: &Function, role: Role, table: u32) -> Result<Option<Vec<u8>>> {
    let (Draft { mut code, spare: kept, instructions }, mut ending) = (function.draft()?, Vec::new());
    match role {
        Role::Frees { block } => {
            Signal::Freeing.send(block, table, &mut code);
            code.extend(instructions.iter().flat_map(|(_, bytes)| *bytes));
            return Ok(Some(code));
        }
        Role::Allocates { size, times, replaces } => {
            Signal::Allocating.send(size, table, &mut code);
            times.inspect(|&times| Signal::Times.send(times, table, &mut code));
            replaces.inspect(|&block| Signal::Replacing.send(block, table, &mut code));
            InstructionSink::new(&mut ending).local_tee(kept);
            Signal::Allocated.send(kept, table, &mut ending);
        }
        Role::AllocatesAt { size } => {
            Signal::Allocating.send(size, table, &mut code);
            InstructionSink::new(&mut code).local_get(0).local_set(kept);
            Signal::AllocatedAt.send(kept, table, &mut ending);
        }
    }
    // The body's own `end` closes this block, so that a branch out of the function lands before the ending.
    InstructionSink::new(&mut code).block(BlockType::Result(wasm_encoder::ValType::I32));
    for (operator, bytes) in instructions {
        match operator {
            Operator::Return => code.extend(&ending),
            Operator::ReturnCall { .. } | Operator::ReturnCallIndirect { .. } => return Ok(None),
            _ => {}
        }
        code.extend(bytes);
    }
    code.extend(&ending);
    InstructionSink::new(&mut code).end();
    Ok(Some(code))
}
