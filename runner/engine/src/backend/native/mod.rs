//! The backend that runs Python files in the user's own interpreter, outside the sandbox.

mod lease;
mod process;
mod protocol;

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};
use blake3::Hash;
use pybench_core::model::{BackendKind, fingerprint};
use serde::{Deserialize, Serialize};

use self::lease::Lease;
use self::process::{Interpreter, Launch};
use self::protocol::Module;
pub use self::protocol::{Greeting, Revision};
use super::{Backend, Capabilities, Program, Worker};
use crate::cache::{Cache, Shelf};
use crate::config::{Grants, Secrets};
use crate::files;
use crate::toolchain::NATIVE_SOURCES;

/// Each may hold a dataset and a device's memory, so workers for other folders are kept only up to this number.
const MOST_IDLE_GREETINGS: usize = 3;

/// A Python file, and how to import it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Script {
    pub greeting: Greeting,
    pub module: Module,
    /// Of its text and its path from the project's root.
    pub hash: Hash,
}

pub struct Native {
    cache: Arc<Cache>,
    variables: Vec<(String, String)>,
    max_memory: Option<u64>,
    secrets: Secrets,
    worker_script: Mutex<Option<PathBuf>>,
    /// By hash and project, since a file may be the same in a revision whose other files are not.
    scripts: Mutex<HashMap<(Hash, PathBuf), Arc<Script>>>,
    /// The most recently used last.
    idle: Mutex<VecDeque<Interpreter>>,
}

impl Native {
    pub fn new(cache: Arc<Cache>, grants: &Grants) -> Self {
        let (worker_script, scripts, idle) = Default::default();
        Self {
            cache,
            variables: grants.variables.clone(),
            max_memory: grants.max_memory,
            secrets: grants.secrets(),
            worker_script,
            scripts,
            idle,
        }
    }

    pub fn adopt(self: &Arc<Self>, script: Script) -> Program {
        let program = Program {
            backend: self.clone(),
            hash: script.hash,
            project: script.greeting.project.as_path().into(),
            numpy: None,
        };
        self.scripts.lock().unwrap().insert((script.hash, script.greeting.project.clone()), Arc::new(script));
        program
    }

    /// Takes what [`Backend::pack`] gave.
    pub fn unpack(self: &Arc<Self>, bytes: &[u8]) -> Result<Program> {
        Ok(self.adopt(serde_json::from_slice(bytes)?))
    }

    fn script(&self, program: &Program) -> Arc<Script> {
        self.scripts.lock().unwrap()[&(program.hash, program.project.to_path_buf())].clone()
    }

    /// Kept in the cache, where Python keeps its bytecode too.
    fn worker_script(&self) -> Result<PathBuf> {
        let mut script = self.worker_script.lock().unwrap();
        if script.is_none() {
            let kept = self
                .cache
                .shelf(Shelf::Toolchains)
                .join(format!("native-{:.16}", fingerprint(&NATIVE_SOURCES).to_hex()));
            let write = |folder: &Path| {
                NATIVE_SOURCES
                    .iter()
                    .try_for_each(|(name, text)| files::replace_if_other(&folder.join(name), text.as_bytes()).map(drop))
            };
            let folder = write(&kept).map(|()| kept).or_else(|_| self.cache.scratch.fill_folder(write))?;
            *script = Some(folder.join("pybench_worker.py"));
        }
        Ok(script.clone().expect("it was just written"))
    }

    fn spawn(&self, greeting: &Greeting) -> Result<Interpreter> {
        self.cache.stop.check()?;
        let launch = Launch {
            script: &self.worker_script()?,
            folder: &greeting.project,
            variables: greeting.revision.as_ref().and_then(|own| own.variables.as_ref()).unwrap_or(&self.variables),
            max_memory: self.max_memory,
            stop: &self.cache.stop,
        };
        Interpreter::spawn(greeting, launch).with_context(|| format!("cannot start {}", greeting.interpreter.display()))
    }

    fn take_idle(&self, greeting: &Greeting) -> Option<Interpreter> {
        let mut idle = self.idle.lock().unwrap();
        let position = idle.iter().rposition(|interpreter| interpreter.greeting == *greeting)?;
        idle.remove(position)
    }

    fn keep_idle(&self, interpreter: Interpreter) {
        let mut idle = self.idle.lock().unwrap();
        if idle.iter().filter(|other| other.greeting != interpreter.greeting).count() >= MOST_IDLE_GREETINGS {
            let oldest = idle.iter().position(|other| other.greeting != interpreter.greeting);
            oldest.and_then(|oldest| idle.remove(oldest));
        }
        idle.push_back(interpreter);
    }
}

impl Backend for Native {
    fn capabilities(&self) -> Capabilities {
        Capabilities { kind: BackendKind::Native, is_reproducible: false, counts: false }
    }

    fn identity(&self) -> Result<Hash> {
        bail!("a native result may depend on anything")
    }

    fn worker(&self) -> Box<dyn Worker + '_> {
        Box::new(Lease::new(self))
    }

    fn fresh_worker(&self) -> Box<dyn Worker + '_> {
        // A device may not have room for one more.
        self.idle.lock().unwrap().clear();
        self.worker()
    }

    fn pack(&self, program: &Program) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec(&*self.script(program))?)
    }
}
