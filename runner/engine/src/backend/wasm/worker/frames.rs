//! Reads which function an interpreter's frame runs. The offsets are those of the pinned CPython and QuickJS.

use crate::backend::wasm::protocol::Callee;

/// A name past this is cut.
const LONGEST_TEXT: u32 = 500;

/// A guest's memory. Whatever lies outside it reads as nothing.
#[derive(Clone, Copy)]
pub struct Memory<'a>(pub &'a [u8]);

impl Memory<'_> {
    fn bytes(&self, base: u32, offset: u32, length: u32) -> Option<&[u8]> {
        self.0.get(base as usize + offset as usize..)?.get(..length as usize)
    }

    fn number(&self, base: u32, offset: u32, width: u32) -> Option<u32> {
        Some(self.bytes(base, offset, width)?.iter().rev().fold(0, |number, &byte| number << 8 | u32::from(byte)))
    }

    fn word(&self, base: u32, offset: u32) -> Option<u32> {
        self.number(base, offset, 4)
    }

    fn text(&self, base: u32, offset: u32, length: u32, width: u32) -> Option<String> {
        let character =
            |index| self.number(base, offset + index * width, width).map(|own| char::from_u32(own).unwrap_or('?'));
        (0..length.min(LONGEST_TEXT)).map(character).collect()
    }

    fn python_text(&self, object: u32) -> Option<String> {
        let (length, state) = (self.word(object, 8)?, self.word(object, 16)?);
        let (width, is_ascii) = (state >> 2 & 7, state & 0x40 != 0);
        self.text(object, if is_ascii { 20 } else { 28 }, length, width.min(4))
    }

    /// The code object of a frame, and its name, which together tell it from any that was there before.
    pub fn python_code(&self, frame: u32) -> Option<[u32; 2]> {
        const LAST_OWNER_WITH_CODE: u32 = 2;
        (self.number(frame, 38, 1)? <= LAST_OWNER_WITH_CODE).then_some(())?;
        let code = self.word(frame, 0)? & !1;
        Some([code, self.word(code, 88)?])
    }

    /// `None` for the SDK's own.
    pub fn python_function(&self, [code, name]: [u32; 2]) -> Option<Callee> {
        let file = self.python_text(self.word(code, 80)?)?;
        let is_ours =
            file.rsplit('/').next()?.starts_with("pybench_") || file.contains("wit_world") || file == "__init__";
        (!is_ours).then_some(Callee::Python { name: self.python_text(name)?, file })
    }

    /// The bytecode of a frame and its line, unless it is a built-in's.
    pub fn javascript_code(&self, frame: u32) -> Option<[u32; 2]> {
        const CLASSES_WITH_BYTECODE: [u32; 2] = [13, 17];
        let function = self.word(frame, 8)?;
        CLASSES_WITH_BYTECODE.contains(&self.number(function, 10, 2)?).then_some(())?;
        let code = self.word(function, 24)?;
        Some([code, self.word(code, 60)?])
    }

    fn atom(&self, runtime: u32, atom: u32) -> Option<String> {
        let text = self.word(self.word(runtime, 568)?, atom.checked_mul(4)?).filter(|_| atom != 0)?;
        let header = self.word(text, 0)?;
        self.text(text, 16, header & !(1 << 31), 1 + (header >> 31))
    }

    /// `None` for the SDK's own, which are not in the evaluated bundle.
    pub fn javascript_function(&self, runtime: u32, [code, line_in_bundle]: [u32; 2]) -> Option<Callee> {
        (self.atom(runtime, self.word(code, 56)?)? == "<input>").then_some(())?;
        Some(Callee::JavaScript { name: self.atom(runtime, self.word(code, 20)?).unwrap_or_default(), line_in_bundle })
    }
}
