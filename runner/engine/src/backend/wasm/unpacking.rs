//! Puts bundles where workers can read them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use blake3::Hash;

use super::Bundle;
use super::protocol::{Extent, Manifest};
use crate::contents::Place;
use crate::files;
use crate::scratch::Scratch;

#[derive(Default)]
pub struct Unpacked {
    /// By the guest's hash.
    manifests: HashMap<Hash, PathBuf>,
    /// The file and the offset that contents from memory were written to, for all bundles that share them.
    written: HashMap<Hash, (Arc<Path>, u64)>,
}

impl Unpacked {
    /// The path of the bundle's manifest.
    pub fn manifest(&mut self, guest: Hash, bundle: &Bundle, scratch: &Scratch) -> Result<PathBuf> {
        if !self.manifests.contains_key(&guest) {
            let folder = scratch.fill_folder(|folder| self.write(bundle, folder))?;
            self.manifests.insert(guest, folder.join("manifest"));
        }
        Ok(self.manifests[&guest].clone())
    }

    fn write(&mut self, bundle: &Bundle, folder: &Path) -> Result<()> {
        let (own, mut data, mut added) = (Arc::<Path>::from(folder.join("data")), Vec::new(), HashMap::new());
        let (mut manifest, mut positions) = (Manifest::default(), HashMap::new());
        for (name, contents) in bundle {
            files::inside(folder, name)?;
            let (file, offset) = match (&contents.place, self.written.get(&contents.hash)) {
                (Place::InFile { file, offset }, _) | (_, Some((file, offset))) => (file, *offset),
                (Place::InMemory(bytes), None) => {
                    let offset = data.len() as u64;
                    data.extend_from_slice(bytes);
                    added.insert(contents.hash, (own.clone(), offset));
                    (&own, offset)
                }
            };
            let file = *positions.entry(file.as_os_str()).or_insert_with(|| {
                manifest.files.push(file.as_os_str().to_owned());
                manifest.files.len() - 1
            });
            manifest.extents.insert(name.clone(), Extent { file, offset, length: contents.length });
        }
        files::write_tree(folder, [("data", &data[..]), ("manifest", &postcard::to_stdvec(&manifest)?)])?;
        self.written.extend(added);
        Ok(())
    }
}
