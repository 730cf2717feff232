//! Makes int64 the wheel's default integer, as it is on a 64-bit machine.
//!
//! On wasm32, C's `long` (type 7) is NumPy's index type, its default integer and its int32 all at once. These edits
//! of constants leave it the first job alone: the default becomes `long long` (9), and int32 becomes `int` (5).
//! Each unsigned type has the next number. `wasm-objdump -d` shows the places.

use anyhow::{Result, ensure};

pub const MODULE: &str = "numpy._core._multiarray_umath";

struct Edit {
    offset: usize,
    old: &'static [u8],
    new: &'static [u8],
}

/// Of an `i32.const`.
const fn long_to_int64(offset: usize) -> Edit {
    Edit { offset, old: &[0x41, 7], new: &[0x41, 9] }
}

/// Of the `global.get` that finds the type's class.
const fn index_class_to_int64(offset: usize) -> Edit {
    Edit { offset, old: &[0x23, 0x8e, 2], new: &[0x23, 0x90, 2] }
}

const EDITS: [Edit; 19] = [
    // _convert_from_type: `dtype=int`.
    long_to_int64(0xd1a5e),
    // discover_descriptor_from_pylong, for -1 and for other values, and int_default_descriptor.
    long_to_int64(0xabc76),
    long_to_int64(0xabc9a),
    long_to_int64(0xabcba),
    // PyArray_ArangeObj.
    long_to_int64(0xc7d3f),
    // The array that stands for a Python int while a ufunc chooses its loop.
    long_to_int64(0x126d1c),
    // int_common_dtype: a Python int beside booleans.
    index_class_to_int64(0xabce6),
    // Sums and products: of booleans, and of integers with up to 7 bytes, whose classes come from a table.
    index_class_to_int64(0x1c1247),
    Edit { offset: 0x1c1255, old: &[0x41, 3], new: &[0x41, 7] },
    index_class_to_int64(0x1c125a),
    Edit { offset: 0x2880a, old: &[0x41, 0xdc], new: &[0x41, 0xd4] },
    Edit { offset: 0x2881d, old: &[0x41, 0xd8], new: &[0x41, 0xd0] },
    // PyArray_TypestrConvert's tables: "i4" and "u4".
    Edit { offset: 0x42bea5, old: &[7], new: &[5] },
    Edit { offset: 0x42beb5, old: &[8], new: &[6] },
    // set_typeinfo's table of letters, whose constants hold several each: l, p, n, L, and N with P.
    long_to_int64(0x114b24),
    Edit { offset: 0x114b2c, old: &[0x41, 0x87], new: &[0x41, 0x89] },
    Edit { offset: 0x114b6b, old: &[0x41, 0x96, 0x80, 0x1c], new: &[0x41, 0x96, 0x80, 0x24] },
    Edit { offset: 0x114b75, old: &[0x41, 0x88], new: &[0x41, 0x8a] },
    Edit { offset: 0x114b80, old: &[0x42, 0x88, 0x80, 0xc4, 0x80, 0x80], new: &[0x42, 0x8a, 0x80, 0xc4, 0x80, 0xa0] },
];

pub fn widen(module: &mut [u8]) -> Result<()> {
    for Edit { offset, old, new } in EDITS {
        ensure!(module.get(offset..offset + old.len()) == Some(old), "{MODULE} is not that of the pinned wheel");
        module[offset..offset + new.len()].copy_from_slice(new);
    }
    Ok(())
}
