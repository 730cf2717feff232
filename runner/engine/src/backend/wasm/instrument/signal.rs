//! How instrumented code speaks to the host: it asks to grow a table of its own by a number that no table can have,
//! and the host's limiter hears that number. An import would renumber a module's functions, and a component may not
//! call one while it allocates for the host.

use wasm_encoder::{HeapType, InstructionSink, MemArg};

use crate::backend::wasm::fuel::Class;

/// What wasmtime charges any function. The host hears a signal before that is added.
pub const MESSENGER_FUEL: u64 = 1;

/// Each comes with a 32-bit value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// An allocator's function begins, for a block of this size.
    Allocating = 1,
    /// It wants this many such blocks in one.
    Times,
    /// It replaces the block at this address.
    Replacing,
    /// It ends, and returns this address.
    Allocated,
    /// The same, for one that has written the address to memory.
    AllocatedAt,
    Freeing,
    /// The address of a runtime that keeps the size of its own heap.
    Runtime,
    /// The address of the structure that the next signal is about, which may be that runtime.
    StoringAt,
    HeapSize,
    /// A function's number in the component.
    Entering,
    Leaving,
    /// The address of the frame that is about to be the interpreter's current one.
    PythonFrame,
    JavaScriptFrame,
    /// The address of the runtime whose frame comes next.
    FrameOwner,
}

impl Signal {
    const ALL: [Self; 14] = [
        Self::Allocating,
        Self::Times,
        Self::Replacing,
        Self::Allocated,
        Self::AllocatedAt,
        Self::Freeing,
        Self::Runtime,
        Self::StoringAt,
        Self::HeapSize,
        Self::Entering,
        Self::Leaving,
        Self::PythonFrame,
        Self::JavaScriptFrame,
        Self::FrameOwner,
    ];

    /// `None` for the growth of a real table.
    pub fn read(elements: usize) -> Option<(Self, u32)> {
        Some((*Self::ALL.get((elements >> 32).checked_sub(1)?)?, elements as u32))
    }

    /// What sending it burns, which is none of the guest's doing.
    pub fn fuel(self) -> u64 {
        let [or, load, call] = [Class::Simple, Class::Load, Class::Call].map(|class| u64::from(class.weight()));
        match self {
            Self::AllocatedAt => or + load,
            Self::Entering | Self::Leaving => call + MESSENGER_FUEL,
            Self::PythonFrame | Self::JavaScriptFrame | Self::FrameOwner => or + call + MESSENGER_FUEL,
            _ => or,
        }
    }

    /// The body of the function through which a signal goes if the host must know the fuel so far. Compiled code
    /// keeps that to itself until it makes a call.
    pub fn messenger(table: u32) -> Vec<u8> {
        let mut code = vec![0];
        InstructionSink::new(&mut code).ref_null(HeapType::FUNC).local_get(0).table_grow(table).drop().end();
        code
    }

    pub fn send_number(self, number: u32, messenger: u32, code: &mut Vec<u8>) {
        InstructionSink::new(code).i64_const((self as i64) << 32 | i64::from(number)).call(messenger);
    }

    pub fn send_through(self, local: u32, messenger: u32, code: &mut Vec<u8>) {
        InstructionSink::new(code)
            .i64_const((self as i64) << 32)
            .local_get(local)
            .i64_extend_i32_u()
            .i64_or()
            .call(messenger);
    }

    /// Appends the code that sends the value of a local.
    pub fn send(self, local: u32, table: u32, code: &mut Vec<u8>) {
        let mut sink = InstructionSink::new(code);
        sink.ref_null(HeapType::FUNC).i64_const((self as i64) << 32).local_get(local);
        if self == Self::AllocatedAt {
            sink.i32_load(MemArg { offset: 0, align: 0, memory_index: 0 });
        }
        sink.i64_extend_i32_u().i64_or().table_grow(table).drop();
    }
}
