//! Hides what differs between copies of one folder: listing order, times and inode numbers.

use std::collections::HashMap;

use wasmtime::component::{Linker, Resource};
use wasmtime::{Result, StoreContextMut};
use wasmtime_wasi::filesystem::WasiFilesystemView;
use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::sync::filesystem::types::{
    self, Descriptor, DescriptorStat, DescriptorType, DirectoryEntry, DirectoryEntryStream, ErrorCode, HostDescriptor,
    HostDirectoryEntryStream, MetadataHashValue, PathFlags,
};

use super::instance::Host;
use super::linker::WASI_VERSION;

#[derive(Default)]
pub struct Masks {
    /// What is left of each open listing, last entry first.
    listings: HashMap<u32, Vec<DirectoryEntry>>,
    /// Stand-ins for inode numbers, in order of first sight.
    identities: HashMap<(u64, u64), u64>,
}

type Answer<T> = Result<(std::result::Result<T, ErrorCode>,)>;

/// Runs a WASI call and masks its result. A file system error is the guest's to handle.
fn answer<T, U>(
    mut store: StoreContextMut<Host>,
    call: impl FnOnce(&mut wasmtime_wasi::filesystem::WasiFilesystemCtxView) -> FsResult<T>,
    mask: impl FnOnce(&mut Masks, T) -> U,
) -> Answer<U> {
    let host = store.data_mut();
    Ok((match call(&mut host.filesystem()) {
        Ok(value) => Ok(mask(&mut host.masks, value)),
        Err(error) => Err(types::Host::convert_error_code(&mut host.filesystem(), error)?),
    },))
}

fn mask_stat(_: &mut Masks, stat: DescriptorStat) -> DescriptorStat {
    DescriptorStat {
        size: if stat.type_ == DescriptorType::Directory { 0 } else { stat.size },
        link_count: 1,
        data_access_timestamp: None,
        data_modification_timestamp: None,
        status_change_timestamp: None,
        ..stat
    }
}

fn mask_identity(masks: &mut Masks, real: MetadataHashValue) -> MetadataHashValue {
    let next = masks.identities.len() as u64 + 1;
    MetadataHashValue { lower: *masks.identities.entry((real.lower, real.upper)).or_insert(next), upper: 0 }
}

pub fn link(linker: &mut Linker<Host>) -> Result<()> {
    type Handle = (Resource<Descriptor>,);
    type AtPath = (Resource<Descriptor>, PathFlags, String);
    let mut files = linker.instance(&format!("wasi:filesystem/types@{WASI_VERSION}"))?;
    files
        .func_wrap("[method]descriptor.stat", |store, (file,): Handle| answer(store, |fs| fs.stat(file), mask_stat))?;
    files.func_wrap("[method]descriptor.stat-at", |store, (folder, flags, path): AtPath| {
        answer(store, |fs| fs.stat_at(folder, flags, path), mask_stat)
    })?;
    files.func_wrap("[method]descriptor.metadata-hash", |store, (file,): Handle| {
        answer(store, |fs| fs.metadata_hash(file), mask_identity)
    })?;
    files.func_wrap("[method]descriptor.metadata-hash-at", |store, (folder, flags, path): AtPath| {
        answer(store, |fs| fs.metadata_hash_at(folder, flags, path), mask_identity)
    })?;
    files.func_wrap("[method]descriptor.read-directory", |store, (folder,): Handle| {
        let read_all = |fs: &mut wasmtime_wasi::filesystem::WasiFilesystemCtxView| {
            let stream = fs.read_directory(folder)?;
            let next = || fs.read_directory_entry(Resource::new_borrow(stream.rep())).transpose();
            let entries = std::iter::from_fn(next).collect::<FsResult<Vec<_>>>()?;
            Ok((stream, entries))
        };
        answer(store, read_all, |masks, (stream, mut entries)| {
            entries.sort_by(|a, b| b.name.cmp(&a.name));
            masks.listings.insert(stream.rep(), entries);
            stream
        })
    })?;
    files.func_wrap(
        "[method]directory-entry-stream.read-directory-entry",
        |store, (stream,): (Resource<DirectoryEntryStream>,)| {
            answer(store, |_| Ok(()), |masks, ()| masks.listings.get_mut(&stream.rep()).and_then(Vec::pop))
        },
    )
}
