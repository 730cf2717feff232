//! The files that a guest sees: one tree, whose root stands for the project's.
//!
//! It is put together from the guest's bundle and what was granted, with the guest's own writes on top, in
//! memory. It hides what differs between copies of one folder: listing order, times and inode numbers.

mod bundle;
mod contents;
mod layer;
mod streams;
mod tree;
mod wasi;

use wasmtime::Result;
use wasmtime::component::{HasData, Linker, ResourceTable};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::sync::filesystem::types;

pub use self::tree::Tree;
use super::instance::Host;

/// What WASI's calls work on.
struct View<'a> {
    tree: &'a mut Tree,
    table: &'a mut ResourceTable,
}

impl HasData for View<'static> {
    type Data<'a> = View<'a>;
}

fn view(host: &mut Host) -> View<'_> {
    super::meter::charge_call();
    View { tree: &mut host.tree, table: &mut host.table }
}

pub fn link(linker: &mut Linker<Host>) -> Result<()> {
    types::add_to_linker::<Host, View>(linker, view)?;
    preopens::add_to_linker::<Host, View>(linker, view)?;
    linker.instance("pybench:suite/modules@1.0.0")?.func_wrap("searching", |mut store, (is_searching,): (bool,)| {
        store.data_mut().tree.is_watched = !is_searching;
        Ok(())
    })
}
