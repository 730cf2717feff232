//! Takes an instance through the set-up that seeds share, and saves and restores what its packages leave in memory.

use std::fs::File;
use std::path::Path;

use wasmtime::component::WasmList;
use wasmtime::{Result, bail, format_err};

use super::clock::Reading;
use super::exports::Target;
use super::failure::GuestError;
use super::instance::{Instance, Surroundings};
use crate::backend::wasm::memory_access::{self, PAGE_BYTES};
use crate::backend::wasm::protocol::Image;
use crate::platform::{self, FileExt, invalid_operations};

const INTERFACE: &str = "pybench:suite/set-up@1.0.0";

/// How far an instance has come.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Stage {
    Fresh,
    Loaded,
    HasInput,
}

#[derive(Default)]
pub struct Progress {
    /// Why it cannot be shared, in words.
    pub draw: Option<String>,
    pub image: Option<Vec<u8>>,
}

impl Instance {
    /// Takes the steps that are still to be taken. With no target, only the file's.
    pub fn set_up(&mut self, target: Option<&Target>, image: &Image, surroundings: &Surroundings) -> Result<Progress> {
        let mut progress = Progress::default();
        self.store.data_mut().clock.set_pace(surroundings.clock);
        if self.stage == Stage::Fresh {
            progress.image = self.begin(image, surroundings)?;
            progress.draw =
                self.step("load", (), surroundings)?.map(|what| format!("importing its file draws from {what}"));
            self.stage = Stage::Loaded;
        }
        if let Some(&Target::Suite { function, point, has_input: true, .. }) = target
            && self.stage == Stage::Loaded
            && progress.draw.is_none()
        {
            let draw = self.step("make-input", (function, point), surroundings)?;
            progress.draw = draw.map(|what| format!("making its input draws from {what}"));
            self.stage = Stage::HasInput;
        }
        Ok(progress)
    }

    /// The steps that come before the benchmark's own file. Returns the image, if one was to be saved and can be.
    pub fn begin(&mut self, image: &Image, surroundings: &Surroundings) -> Result<Option<Vec<u8>>> {
        if let Ok(begin) = self.exports.get_typed_func::<(), ()>(&mut self.store, "begin") {
            begin.call(&mut self.store, ())?;
            self.reseed(surroundings);
        }
        self.import_packages(image, surroundings)
    }

    /// Returns what it has drawn from.
    fn step<Parameters>(
        &mut self,
        name: &str,
        parameters: Parameters,
        surroundings: &Surroundings,
    ) -> Result<Option<String>>
    where
        Parameters: wasmtime::component::ComponentNamedList + wasmtime::component::Lower,
    {
        let interface = self.exports.get_export_index(&mut self.store, None, INTERFACE);
        let function = interface.and_then(|own| self.exports.get_export_index(&mut self.store, Some(&own), name));
        let function = function.ok_or_else(|| format_err!("it does not export `{INTERFACE}`"))?;
        let drawn_from = self.call::<_, Result<Option<String>, String>>(function, parameters)?.map_err(GuestError)?;
        let has_drawn = self.has_drawn(surroundings)?;
        Ok(drawn_from.or(has_drawn.then(|| "the system's random bytes".to_owned())))
    }

    fn import_packages(&mut self, image: &Image, surroundings: &Surroundings) -> Result<Option<Vec<u8>>> {
        if !surroundings.bundle.is_some_and(|bundle| bundle.has_opening_imports()) {
            return Ok(None);
        }
        if let Image::Restore(path) = image {
            return self.restore(path.as_ref()).map(|()| None);
        }
        let handles = self.store.data_mut().table.iter_mut().count();
        let import = self.exports.get_export_index(&mut self.store, None, "import-packages");
        let import = import.ok_or_else(|| format_err!("it is not the Python interpreter"))?;
        self.call::<_, Result<(), String>>(import, ())?.map_err(GuestError)?;
        // All that the import left must be in the guest's memory, and follow from the packages alone.
        let host = self.store.data_mut();
        let is_whole = host.table.iter_mut().count() == handles && !host.tree.has_left_packages();
        if matches!(image, Image::Save) && is_whole && !self.has_drawn(surroundings)? {
            return self.save().map(Some);
        }
        Ok(None)
    }

    /// Grows the memory to `bytes`, and returns its start.
    pub fn memory(&mut self, bytes: u64) -> Result<*mut u8> {
        let function =
            self.exports.get_typed_func::<(u32,), (WasmList<u8>,)>(&mut self.store, memory_access::EXPORT)?;
        let (first,) = function.call(&mut self.store, ((bytes / PAGE_BYTES) as u32,))?;
        if self.store.data().budget.memory_bytes != bytes {
            bail!("its memory cannot be given the size of the saved one");
        }
        Ok(first.as_le_slice(&self.store).as_ptr().cast_mut())
    }

    /// The memory, and after it whether a NaN was made, and the clock.
    fn save(&mut self) -> Result<Vec<u8>> {
        let bytes = self.store.data().budget.memory_bytes;
        // SAFETY: the memory has this size, and no guest code runs while it is read.
        let memory = unsafe { std::slice::from_raw_parts(self.memory(bytes)?, bytes as usize) };
        let has_made_nan = u8::from(invalid_operations::is_flag_raised());
        Ok([memory, &[has_made_nan], &self.store.data().clock.reading.to_bytes()].concat())
    }

    /// The pool cannot reuse such a memory, so the instance has to last as long as the process.
    fn restore(&mut self, image: &Path) -> Result<()> {
        let file = File::open(image)?;
        let (bytes, mut reading) = (file.metadata()?.len() / PAGE_BYTES * PAGE_BYTES, Reading::default().to_bytes());
        let mut has_made_nan = [0];
        file.read_exact_at(&mut has_made_nan, bytes)?;
        file.read_exact_at(&mut reading, bytes + 1)?;
        if has_made_nan != [0] {
            invalid_operations::raise_flag();
        }
        // SAFETY: the memory has this size, and no guest code runs meanwhile. The image is an entry of the
        // user's own cache, whose checksum has been verified and which is never changed in place.
        unsafe { platform::map_privately(&file, self.memory(bytes)?, bytes as usize) }?;
        self.store.data_mut().clock.reading = Reading::from_bytes(reading);
        Ok(())
    }
}
