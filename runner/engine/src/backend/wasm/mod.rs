//! The sandbox: the backend that runs WebAssembly components. The only module that touches wasmtime.
//!
//! Guests run in worker processes, one per core. A timeout ends the process, so scored and timed
//! code needs no interruption checks, which would slow tight loops by up to 1.8 times.

mod call_names;
mod clock_check;
pub mod component;
mod engine;
pub mod fuel;
mod guest;
mod instrument;
mod lease;
pub mod memory_access;
mod nans;
mod process;
mod protocol;
mod set_up;
mod unpacking;
pub mod worker;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash as _, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::Result;
use blake3::Hash;
use pybench_core::model::{BackendKind, Entry, Failure, fingerprint};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasmtime::Engine;

use self::engine::Variant;
pub use self::guest::{Bundle, Code, Guest, MAIN, NUMPY_VERSION, OPENING_IMPORTS};
use self::lease::Lease;
use self::process::WorkerProcess;
pub use self::protocol::{CompiledSource, Imports};
use self::set_up::SetUps;
use self::unpacking::Unpacked;
use super::{Backend, Capabilities, Probe, Program, Worker};
use crate::Observer;
use crate::cache::{Cache, Shelf};
use crate::config::{Config, Grants, Secrets};
use crate::inputs::Inputs;

/// A component this large takes about a second to compile, which is worth a word.
const SLOW_TO_COMPILE: u64 = 1 << 20;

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
    compilers: [OnceLock<Engine>; Variant::ENGINES],
    guests: Mutex<HashMap<Hash, Arc<Guest>>>,
    artifacts: Mutex<HashMap<Hash, Artifact>>,
    unpacked: Mutex<Unpacked>,
    idle: Mutex<Vec<WorkerProcess>>,
    set_ups: Mutex<SetUps>,
    nan_makers: Mutex<HashSet<(Hash, Entry)>>,
    remarks: Mutex<BTreeSet<String>>,
    /// The granted folders as they stood before any set-up.
    inputs: OnceLock<Inputs>,
    own_files: Vec<PathBuf>,
    reuses_results: bool,
    /// What discovery allows for importing a file.
    import_timeout: Duration,
    identity: OnceLock<Hash>,
}

impl Sandbox {
    pub fn new(cache: Arc<Cache>, config: &Config, observer: Arc<dyn Observer>) -> Self {
        let (compilers, guests, artifacts, unpacked, idle, set_ups, nan_makers, remarks, inputs, identity) =
            Default::default();
        Self {
            cache,
            observer,
            grants: config.grants.clone(),
            secrets: config.grants.secrets(),
            executable: config.environment.executable.clone(),
            compilers,
            guests,
            artifacts,
            unpacked,
            idle,
            set_ups,
            nan_makers,
            remarks,
            inputs,
            own_files: config.own_files(),
            reuses_results: config.reuses_results,
            import_timeout: config.layers.timeout(),
            identity,
        }
    }

    /// Starts workers early, so that they get ready while this process reads its inputs.
    pub fn warm_up(&self, workers: usize) {
        self.idle.lock().unwrap().extend((0..workers).flat_map(|_| self.spawn()));
    }

    pub fn adopt(self: &Arc<Self>, guest: Guest, project: &Path) -> Program {
        let (hash, numpy) = (guest.hash, guest.numpy.clone());
        self.guests.lock().unwrap().insert(hash, Arc::new(guest));
        Program { backend: self.clone(), hash, project: project.into(), numpy }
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

    /// Ends the templates, if what they may have read has changed since.
    pub fn forget_stale_set_ups(&self) {
        if self.inputs.get().is_some_and(|inputs| inputs.change().is_some()) {
            *self.set_ups.lock().unwrap() = SetUps::default();
        }
    }

    /// Which benchmarks took a slower way, and why.
    pub fn remarks(&self) -> Vec<String> {
        self.remarks.lock().unwrap().iter().cloned().collect()
    }

    fn remark(&self, text: &str) {
        self.remarks.lock().unwrap().insert(self.secrets.mask_text(text));
    }

    fn note_repeated(&self, entry: &Entry, why: &str) {
        if let Entry::Suite { function, .. } = entry {
            self.remark(&format!("{function} is set up anew for each seed, because {why}"));
        }
    }

    fn inputs(&self) -> &Inputs {
        self.inputs.get_or_init(|| Inputs::watch(&self.grants.mounts, self.own_files.clone()))
    }

    /// The answer to a `question` about a program, which is the same for as long as the program and its inputs are.
    fn remembered<T: Serialize + DeserializeOwned>(
        &self,
        program: &Program,
        question: impl Serialize,
        ask: impl FnOnce() -> Result<(T, BTreeSet<Probe>), Failure>,
    ) -> Result<T, Failure> {
        let identity = self.reuses_results.then(|| self.identity().ok()).flatten();
        let key = identity.map(|identity| fingerprint(&(identity, program.hash, question, self.inputs().stamp())));
        let known = key.and_then(|key| self.cache.get_value::<(T, BTreeSet<Probe>)>(key));
        match known.filter(|(_, probes)| probes.iter().all(|probe| probe.withheld(&program.project).is_none())) {
            Some((answer, _)) => Ok(answer),
            None => {
                let answer = ask()?;
                key.filter(|_| self.inputs().change().is_none()).inspect(|&key| self.cache.put_value(key, &answer));
                Ok(answer.0)
            }
        }
    }

    fn guest(&self, program: Hash) -> Arc<Guest> {
        self.guests.lock().unwrap()[&program].clone()
    }

    fn spawn(&self) -> std::io::Result<WorkerProcess> {
        WorkerProcess::spawn(&self.executable, &self.grants)
    }

    fn compiler(&self, variant: Variant) -> &Engine {
        self.compilers[variant.engine() as usize].get_or_init(|| engine::on_demand(variant.engine()))
    }

    /// Covers the engine's version and settings, and the processor's features.
    fn engine_hash(&self, variant: Variant) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.compiler(variant).precompile_compatibility_hash().hash(&mut hasher);
        hasher.finish()
    }

    /// The path of the compiled code, compiling it if need be.
    fn compile(&self, code: &Code, variant: Variant) -> Result<PathBuf> {
        let edits = (variant != variant.engine()).then_some((variant, instrument::SOURCES));
        let key = fingerprint(&(code.contents.hash, self.engine_hash(variant), edits));
        let shared = self.artifacts.lock().unwrap().entry(key).or_default().clone();
        let mut artifact = shared.lock().unwrap();
        // Another process may have trimmed the cache since.
        if let Some(path) = artifact.as_ref().filter(|path| path.exists()) {
            return Ok(path.clone());
        }
        let path = match self.cache.verified_path(Shelf::Compiled, key) {
            Some(path) => path,
            None => {
                if code.contents.length > SLOW_TO_COMPILE {
                    self.observer.status("compiling a large component to native code, once");
                }
                self.cache.put(
                    Shelf::Compiled,
                    key,
                    &engine::compile(self.compiler(variant), &variant.edited(&code.contents.read()?)?)?,
                )?
            }
        };
        Ok(artifact.insert(path).clone())
    }

    fn unpack(&self, guest: &Guest) -> Result<Option<PathBuf>> {
        let unpack = |bundle| self.unpacked.lock().unwrap().manifest(guest.hash, bundle, &self.cache.scratch);
        guest.bundle.as_ref().map(unpack).transpose()
    }
}

impl Backend for Sandbox {
    fn capabilities(&self) -> Capabilities {
        Capabilities { kind: BackendKind::Sandbox, is_reproducible: true, counts: true }
    }

    fn identity(&self) -> Result<Hash> {
        if let Some(&identity) = self.identity.get() {
            return Ok(identity);
        }
        // Two builds of one version may differ, so the executable stands for the host's behaviour.
        let build = self.cache.hash_of_file(&self.executable)?;
        let Grants { mounts, passed_on, .. } = &self.grants;
        let places: Vec<_> = mounts.iter().map(|mount| (&mount.place, &mount.aliases)).collect();
        let parts = (build, self.engine_hash(Variant::Inlined), self.grants.identity(), places, passed_on);
        Ok(*self.identity.get_or_init(|| fingerprint(&parts)))
    }

    fn worker(&self) -> Box<dyn Worker + '_> {
        Box::new(Lease::new(self))
    }

    fn fresh_worker(&self) -> Box<dyn Worker + '_> {
        Box::new(Lease::fresh(self))
    }

    fn pack(&self, program: &Program) -> Result<Vec<u8>> {
        component::pack(&self.guest(program.hash), None, None)
    }
}
