//! The sandbox: the backend that runs WebAssembly components. The only module that touches wasmtime.
//!
//! Guests run in worker processes, one per core. A timeout ends the process, so scored and timed
//! code needs no interruption checks, which would slow tight loops by up to 1.8 times.

pub mod component;
mod engine;
mod guest;
mod lease;
mod process;
mod protocol;
pub mod worker;

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash as _, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::Result;
use blake3::Hash;
use pybench_core::model::{BackendKind, Failure, fingerprint};
use wasmtime::Engine;

use self::engine::Variant;
pub use self::guest::{Bundle, Code, Contents, Guest};
use self::lease::Lease;
use self::process::WorkerProcess;
pub use self::protocol::CompiledSource;
use super::{Backend, Capabilities, Program, Worker};
use crate::cache::{Cache, Shelf};
use crate::config::{Grants, Secrets};
use crate::platform::Stamp;
use crate::{Observer, files};

/// A component this large takes about a second to compile, which is worth a word.
const SLOW_TO_COMPILE: usize = 1 << 20;

/// The path of some compiled code. Whoever holds the lock is making it.
type Artifact = Arc<Mutex<Option<PathBuf>>>;

pub struct Sandbox {
    cache: Arc<Cache>,
    observer: Arc<dyn Observer>,
    grants: Grants,
    secrets: Secrets,
    /// The pybench program, which also serves as a worker.
    executable: PathBuf,
    /// By `Variant`.
    compilers: [OnceLock<Engine>; 3],
    guests: Mutex<HashMap<Hash, Arc<Guest>>>,
    artifacts: Mutex<HashMap<Hash, Artifact>>,
    /// Where each guest's bundle was unpacked.
    bundles: Mutex<HashMap<Hash, PathBuf>>,
    /// Where the contents at an address were written, so that bundles that share them share the file.
    unpacked: Mutex<HashMap<usize, (Contents, PathBuf)>>,
    idle: Mutex<Vec<WorkerProcess>>,
}

impl Sandbox {
    pub fn new(cache: Arc<Cache>, grants: Grants, executable: PathBuf, observer: Arc<dyn Observer>) -> Self {
        let (compilers, guests, artifacts, bundles, unpacked, idle) = Default::default();
        Self {
            cache,
            observer,
            secrets: grants.secrets(),
            grants,
            executable,
            compilers,
            guests,
            artifacts,
            bundles,
            unpacked,
            idle,
        }
    }

    /// Starts workers early, so that they get ready while this process reads its inputs.
    pub fn warm_up(&self, workers: usize) {
        self.idle.lock().unwrap().extend((0..workers).flat_map(|_| self.spawn()));
    }

    pub fn adopt(self: &Arc<Self>, guest: Guest, project: &Path) -> Program {
        let hash = guest.hash;
        self.guests.lock().unwrap().insert(hash, Arc::new(guest));
        Program { backend: self.clone(), hash, project: project.into() }
    }

    /// Has the Python interpreter compile a source.
    pub fn compile_source(
        &self,
        interpreter: &Code,
        path: &str,
        source: &[u8],
        timeout: Duration,
    ) -> Result<CompiledSource, Failure> {
        Lease::new(self).compile_source(interpreter, path, source, timeout)
    }

    fn guest(&self, program: Hash) -> Arc<Guest> {
        self.guests.lock().unwrap()[&program].clone()
    }

    fn spawn(&self) -> std::io::Result<WorkerProcess> {
        WorkerProcess::spawn(&self.executable, &self.grants)
    }

    fn compiler(&self, variant: Variant) -> &Engine {
        self.compilers[variant as usize].get_or_init(|| engine::on_demand(variant))
    }

    /// Covers the engine's version and settings, and the processor's features.
    fn engine_hash(&self, variant: Variant) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.compiler(variant).precompile_compatibility_hash().hash(&mut hasher);
        hasher.finish()
    }

    /// The path of the compiled code, compiling it if need be.
    fn compile(&self, code: &Code, variant: Variant) -> Result<PathBuf> {
        let key = fingerprint(&(code.hash, self.engine_hash(variant)));
        let shared = self.artifacts.lock().unwrap().entry(key).or_default().clone();
        let mut artifact = shared.lock().unwrap();
        // Another process may have trimmed the cache since.
        if let Some(path) = artifact.as_ref().filter(|path| path.exists()) {
            return Ok(path.clone());
        }
        let path = match self.cache.verified_path(Shelf::Compiled, key) {
            Some(path) => path,
            None => {
                if code.bytes.len() > SLOW_TO_COMPILE {
                    self.observer.status("compiling a large component to native code, once");
                }
                self.cache.put(Shelf::Compiled, key, &engine::compile(self.compiler(variant), &code.bytes)?)?
            }
        };
        Ok(artifact.insert(path).clone())
    }

    fn unpack(&self, guest: &Guest) -> Result<Option<PathBuf>> {
        let Some(bundle) = &guest.bundle else { return Ok(None) };
        let mut bundles = self.bundles.lock().unwrap();
        if let Some(folder) = bundles.get(&guest.hash) {
            return Ok(Some(folder.clone()));
        }
        let mut unpacked = self.unpacked.lock().unwrap();
        let folder = self.cache.scratch.fill_folder(|folder| {
            for (name, bytes) in bundle {
                let path = files::inside(folder, name)?;
                let link = |twin: &PathBuf| {
                    std::fs::create_dir_all(files::folder_of(&path)).and_then(|()| std::fs::hard_link(twin, &path))
                };
                if unpacked.get(&bytes.as_ptr().addr()).is_none_or(|(_, twin)| link(twin).is_err()) {
                    files::write_tree(folder, [(name.as_str(), &bytes[..])])?;
                    unpacked.insert(bytes.as_ptr().addr(), (bytes.clone(), path));
                }
            }
            Ok(())
        })?;
        bundles.insert(guest.hash, folder.clone());
        Ok(Some(folder))
    }
}

impl Backend for Sandbox {
    fn capabilities(&self) -> Capabilities {
        Capabilities { kind: BackendKind::Sandbox, is_reproducible: true, counts: true }
    }

    fn identity(&self) -> Result<Hash> {
        // Two builds of one version may differ, so the executable stands for the host's behaviour.
        let file = std::fs::File::open(&self.executable)?;
        let hash_it = || Ok(blake3::Hasher::new().update_reader(&file)?.finalize().as_bytes().to_vec());
        let build = self.cache.get_or_make(Shelf::Built, fingerprint(&Stamp::of(&file.metadata()?)), hash_it)?;
        let Grants { mounts, passed_on, .. } = &self.grants;
        let places: Vec<_> = mounts.iter().map(|mount| (&mount.place, &mount.aliases)).collect();
        Ok(fingerprint(&(build, self.engine_hash(Variant::Inlined), self.grants.identity(), places, passed_on)))
    }

    fn worker(&self) -> Box<dyn Worker + '_> {
        Box::new(Lease::new(self))
    }

    fn pack(&self, program: &Program) -> Vec<u8> {
        component::pack(&self.guest(program.hash), None, None)
    }
}
