//! What each instruction costs, so that fuel follows time. `bench/calibration.py` fits the weights.

use wasmtime::{OperatorCost, VariableOperatorCost};

/// Names all that is in this file. A test pins one fixture's fuel: when a new weight or an engine upgrade breaks
/// it, this gets a new name, and users are asked to update instead of seeing regressions.
pub const FUEL_MODEL: &str = "pybench-1";
/// About the pace of a real core.
pub const FUEL_A_NANOSECOND: u64 = 50;
/// About what a quick system call takes.
pub const HOST_CALL: u64 = 100 * FUEL_A_NANOSECOND;
/// For what such a call reads or writes, which it copies more than once.
pub const HOST_BYTE: u64 = 4;

/// Instructions that cost the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// It leaves no machine code.
    Free,
    Simple,
    Multiplication,
    Division,
    Float,
    FloatDivision,
    Conversion,
    Vector,
    Load,
    Store,
    Branch,
    Call,
    Indirect,
    /// Copying or filling memory, apart from its bytes.
    Bulk,
    Byte,
}

impl Class {
    /// wasmtime takes whole numbers up to 255. A copied byte is the unit, and the dearest instructions are cut off.
    pub const WEIGHTS: [(Self, u8); 14] = [
        (Self::Simple, 9),
        (Self::Multiplication, 14),
        (Self::Division, 235),
        (Self::Float, 22),
        (Self::FloatDivision, 224),
        (Self::Conversion, 40),
        (Self::Vector, 7),
        (Self::Load, 5),
        (Self::Store, 5),
        (Self::Branch, 5),
        (Self::Call, 52),
        (Self::Indirect, 85),
        (Self::Bulk, 255),
        (Self::Byte, 1),
    ];

    pub fn weight(self) -> u8 {
        Self::WEIGHTS.iter().find(|(class, _)| *class == self).map_or(0, |(_, weight)| *weight)
    }

    /// By wasmparser's name for an instruction.
    fn of(name: &str) -> Self {
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let is_vector = has(&["V128", "x16", "x8", "x4", "x2"]);
        match name {
            "Nop" | "Drop" | "Block" | "Loop" | "Else" | "End" | "Return" | "Unreachable" => Self::Free,
            "I32WrapI64" | "I64ExtendI32U" | "RefNull" | "TableGrow" => Self::Free,
            "If" | "Br" | "BrIf" => Self::Branch,
            "Call" | "ReturnCall" => Self::Call,
            "BrTable" | "CallIndirect" | "ReturnCallIndirect" | "CallRef" | "ReturnCallRef" => Self::Indirect,
            "MemoryCopy" | "MemoryFill" | "MemoryInit" | "MemoryGrow" => Self::Bulk,
            _ if has(&["Local", "Const"]) => Self::Free,
            _ if has(&["Load", "GlobalGet"]) => Self::Load,
            _ if has(&["Store", "GlobalSet"]) => Self::Store,
            _ if name.starts_with('F') && has(&["Div", "Sqrt"]) => Self::FloatDivision,
            _ if has(&["Div", "Rem"]) => Self::Division,
            _ if is_vector => Self::Vector,
            _ if has(&["Trunc", "Convert", "Promote", "Demote", "Floor", "Ceil", "Nearest"]) => Self::Conversion,
            _ if name.starts_with('F') => Self::Float,
            _ if has(&["Mul"]) => Self::Multiplication,
            _ => Self::Simple,
        }
    }
}

pub fn operator_cost(weight: impl Fn(Class) -> u8) -> OperatorCost {
    let byte = weight(Class::Byte);
    let variable = VariableOperatorCost {
        memory_copy_per_byte: byte,
        memory_fill_per_byte: byte,
        memory_init_per_byte: byte,
        // Signals pass as the growth of a table.
        table_grow_per_element: 0,
        ..VariableOperatorCost::new()
    };
    macro_rules! weighed {
        ($(@$proposal:ident $name:ident $({ $($fields:tt)* })? => $visit:ident ($($arity:tt)*))*) => {
            OperatorCost { $($name: weight(Class::of(stringify!($name))),)* variable }
        };
    }
    wasmparser::for_each_operator!(weighed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instructions_fall_into_classes_by_their_names() {
        use Class::*;
        let names = [
            "LocalTee",
            "I64RemU",
            "F64x2Sqrt",
            "F32x4Mul",
            "V128Load",
            "I32TruncSatF64S",
            "F64Add",
            "I64Mul",
            "Select",
        ];
        let classes = [Free, Division, FloatDivision, Vector, Load, Conversion, Float, Multiplication, Simple];
        assert_eq!(names.map(Class::of), classes);
    }
}
