//! WASI's calls on the tree. The table holds our own types behind WASI's handles.

use std::collections::btree_map;
use std::path::PathBuf;

use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;
use wasmtime_wasi::p2::bindings::sync::filesystem::types::{
    self, Advice, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, DirectoryEntryStream,
    MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use super::View;
use super::contents::Contents;
use super::layer::Shape;
use super::streams::Cursor;
use super::tree::joined;

type Handle = Resource<Descriptor>;
type Listing = btree_map::IntoIter<String, Shape>;

struct Opened {
    path: PathBuf,
    /// `None` for a folder.
    contents: Option<Contents>,
    flags: DescriptorFlags,
}

fn descriptor_type(shape: Shape) -> DescriptorType {
    match shape {
        Shape::File { .. } => DescriptorType::RegularFile,
        Shape::Folder => DescriptorType::Directory,
        Shape::Link => DescriptorType::SymbolicLink,
    }
}

fn stat(shape: Shape) -> DescriptorStat {
    DescriptorStat {
        type_: descriptor_type(shape),
        size: if let Shape::File { length } = shape { length } else { 0 },
        link_count: 1,
        data_access_timestamp: None,
        data_modification_timestamp: None,
        status_change_timestamp: None,
    }
}

impl View<'_> {
    fn opened(&self, handle: &Handle) -> FsResult<&Opened> {
        Ok(self.table.get(&Resource::new_borrow(handle.rep()))?)
    }

    fn hand_out(&mut self, path: PathBuf, contents: Option<Contents>, mut flags: DescriptorFlags) -> Result<Handle> {
        if contents.is_none() {
            flags = DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY;
        }
        Ok(Resource::new_own(self.table.push(Opened { path, contents, flags })?.rep()))
    }

    fn path(&self, folder: &Handle, path: &str) -> FsResult<PathBuf> {
        match self.opened(folder)? {
            Opened { contents: None, path: folder, .. } => joined(folder, path),
            _ => Err(ErrorCode::NotDirectory.into()),
        }
    }

    /// The contents of a file that was opened for this use.
    fn contents(&self, file: &Handle, access: DescriptorFlags) -> FsResult<&Contents> {
        let opened = self.opened(file)?;
        let contents = opened.contents.as_ref().ok_or(ErrorCode::IsDirectory)?;
        if opened.flags.contains(access) { Ok(contents) } else { Err(ErrorCode::BadDescriptor.into()) }
    }

    fn shape(&self, handle: &Handle) -> FsResult<Shape> {
        let contents = self.opened(handle)?.contents.as_ref();
        contents.map_or(Ok(Shape::Folder), |contents| Ok(Shape::File { length: contents.length()? }))
    }

    fn writer(&mut self, file: &Handle, offset: Option<u64>) -> FsResult<Resource<DynOutputStream>> {
        let contents = self.contents(file, DescriptorFlags::WRITE)?.clone();
        Ok(self.table.push(Box::new(Cursor { contents, offset }) as DynOutputStream)?)
    }
}

impl preopens::Host for View<'_> {
    fn get_directories(&mut self) -> Result<Vec<(Handle, String)>> {
        Ok(vec![(self.hand_out(PathBuf::new(), None, DescriptorFlags::READ)?, "/".to_owned())])
    }
}

impl types::Host for View<'_> {
    fn convert_error_code(&mut self, error: FsError) -> Result<types::ErrorCode> {
        Ok(error.downcast()?.into())
    }

    fn filesystem_error_code(&mut self, error: Resource<wasmtime::Error>) -> Result<Option<types::ErrorCode>> {
        Ok(self.table.get(&error)?.downcast_ref::<ErrorCode>().map(|&code| code.into()))
    }
}

impl types::HostDescriptor for View<'_> {
    fn open_at(
        &mut self,
        folder: Handle,
        follow: PathFlags,
        path: String,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Handle> {
        let (path, follows_link) = (self.path(&folder, &path)?, follow.contains(PathFlags::SYMLINK_FOLLOW));
        let (creates, empties) = (how.contains(OpenFlags::CREATE), how.contains(OpenFlags::TRUNCATE));
        let is_exclusive = creates && how.contains(OpenFlags::EXCLUSIVE);
        let writes = empties || flags.contains(DescriptorFlags::WRITE);
        let contents = match self.tree.peek(&path, follows_link)? {
            None => {
                // A log file from a run outside the sandbox is not what a guest that only writes is after.
                if !creates || (flags.contains(DescriptorFlags::READ) && !empties && !is_exclusive) {
                    self.tree.probe(&path, None)?;
                }
                creates.then_some(()).ok_or(ErrorCode::NoEntry)?;
                Some(self.tree.open_to_write(&path, true)?)
            }
            Some(_) if is_exclusive => return Err(ErrorCode::Exist.into()),
            Some(Shape::Link) => return Err(ErrorCode::Loop.into()),
            Some(Shape::Folder) if writes => return Err(ErrorCode::IsDirectory.into()),
            Some(Shape::Folder) => None,
            Some(_) if how.contains(OpenFlags::DIRECTORY) => return Err(ErrorCode::NotDirectory.into()),
            Some(_) if writes => Some(self.tree.open_to_write(&path, empties)?),
            Some(_) => Some(self.tree.contents(&path)?),
        };
        self.hand_out(path, contents, flags).map_err(FsError::trap)
    }

    fn drop(&mut self, handle: Handle) -> Result<()> {
        Ok(self.table.delete(Resource::<Opened>::new_own(handle.rep())).map(drop)?)
    }

    fn get_flags(&mut self, handle: Handle) -> FsResult<DescriptorFlags> {
        Ok(self.opened(&handle)?.flags)
    }

    fn get_type(&mut self, handle: Handle) -> FsResult<DescriptorType> {
        self.shape(&handle).map(descriptor_type)
    }

    fn stat(&mut self, handle: Handle) -> FsResult<DescriptorStat> {
        self.shape(&handle).map(stat)
    }

    fn stat_at(&mut self, folder: Handle, follow: PathFlags, path: String) -> FsResult<DescriptorStat> {
        self.tree.shape(&self.path(&folder, &path)?, follow.contains(PathFlags::SYMLINK_FOLLOW)).map(stat)
    }

    fn is_same_object(&mut self, one: Handle, other: Handle) -> Result<bool> {
        Ok(self.opened(&one)?.path == self.opened(&other)?.path)
    }

    fn metadata_hash(&mut self, handle: Handle) -> FsResult<MetadataHashValue> {
        let path = self.opened(&handle)?.path.clone();
        Ok(MetadataHashValue { lower: super::tree::identity(&path), upper: 0 })
    }

    fn metadata_hash_at(&mut self, folder: Handle, follow: PathFlags, path: String) -> FsResult<MetadataHashValue> {
        let path = self.path(&folder, &path)?;
        self.tree.shape(&path, follow.contains(PathFlags::SYMLINK_FOLLOW))?;
        Ok(MetadataHashValue { lower: super::tree::identity(&path), upper: 0 })
    }

    fn read(&mut self, file: Handle, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let bytes = self.contents(&file, DescriptorFlags::READ)?.read(offset, length)?;
        let is_at_end = bytes.is_empty() && length > 0;
        Ok((bytes, is_at_end))
    }

    fn write(&mut self, file: Handle, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.contents(&file, DescriptorFlags::WRITE)?.write(Some(offset), &bytes).map(|()| bytes.len() as u64)
    }

    fn set_size(&mut self, file: Handle, size: u64) -> FsResult<()> {
        self.contents(&file, DescriptorFlags::WRITE)?.resize(size)
    }

    fn read_via_stream(&mut self, file: Handle, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let contents = self.contents(&file, DescriptorFlags::READ)?.clone();
        Ok(self.table.push(Box::new(Cursor { contents, offset: Some(offset) }) as DynInputStream)?)
    }

    fn write_via_stream(&mut self, file: Handle, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        self.writer(&file, Some(offset))
    }

    fn append_via_stream(&mut self, file: Handle) -> FsResult<Resource<DynOutputStream>> {
        self.writer(&file, None)
    }

    fn read_directory(&mut self, folder: Handle) -> FsResult<Resource<DirectoryEntryStream>> {
        let path = self.path(&folder, ".")?;
        let listing = self.tree.list(&path)?;
        self.tree.probe(&path, Some(listing.keys().cloned().collect()))?;
        Ok(Resource::new_own(self.table.push::<Listing>(listing.into_iter())?.rep()))
    }

    fn readlink_at(&mut self, folder: Handle, path: String) -> FsResult<String> {
        let target = self.tree.read_link(&self.path(&folder, &path)?)?;
        Ok(target.into_os_string().into_string().map_err(|_| ErrorCode::IllegalByteSequence)?)
    }

    fn create_directory_at(&mut self, folder: Handle, path: String) -> FsResult<()> {
        self.tree.make_folder(&self.path(&folder, &path)?)
    }

    fn remove_directory_at(&mut self, folder: Handle, path: String) -> FsResult<()> {
        self.tree.remove(&self.path(&folder, &path)?, true)
    }

    fn unlink_file_at(&mut self, folder: Handle, path: String) -> FsResult<()> {
        self.tree.remove(&self.path(&folder, &path)?, false)
    }

    fn rename_at(&mut self, folder: Handle, path: String, new_folder: Handle, new_path: String) -> FsResult<()> {
        self.tree.rename(&self.path(&folder, &path)?, &self.path(&new_folder, &new_path)?)
    }

    fn link_at(&mut self, _: Handle, _: PathFlags, _: String, _: Handle, _: String) -> FsResult<()> {
        Err(ErrorCode::Unsupported.into())
    }

    fn symlink_at(&mut self, _: Handle, _: String, _: String) -> FsResult<()> {
        Err(ErrorCode::Unsupported.into())
    }

    // Files have no times, and nothing is bound for a disk.

    fn set_times(&mut self, _: Handle, _: NewTimestamp, _: NewTimestamp) -> FsResult<()> {
        Ok(())
    }

    fn set_times_at(
        &mut self,
        folder: Handle,
        _: PathFlags,
        path: String,
        _: NewTimestamp,
        _: NewTimestamp,
    ) -> FsResult<()> {
        Ok(self.tree.peek(&self.path(&folder, &path)?, true)?.map(|_| ()).ok_or(ErrorCode::NoEntry)?)
    }

    fn advise(&mut self, _: Handle, _: u64, _: u64, _: Advice) -> FsResult<()> {
        Ok(())
    }

    fn sync(&mut self, _: Handle) -> FsResult<()> {
        Ok(())
    }

    fn sync_data(&mut self, _: Handle) -> FsResult<()> {
        Ok(())
    }
}

impl types::HostDirectoryEntryStream for View<'_> {
    fn read_directory_entry(&mut self, listing: Resource<DirectoryEntryStream>) -> FsResult<Option<DirectoryEntry>> {
        let next = self.table.get_mut(&Resource::<Listing>::new_borrow(listing.rep()))?.next();
        Ok(next.map(|(name, shape)| DirectoryEntry { type_: descriptor_type(shape), name }))
    }

    fn drop(&mut self, listing: Resource<DirectoryEntryStream>) -> Result<()> {
        Ok(self.table.delete(Resource::<Listing>::new_own(listing.rep())).map(drop)?)
    }
}
