//! What runs in the sandbox.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use blake3::Hash;
use pybench_core::model::{NumPy, fingerprint};

use super::{component, instrument};
use crate::contents::Contents;
use crate::source::Departures;

/// The folders of a bundle that hold installed packages and their bytecode.
pub const PACKAGE_FOLDERS: [&str; 2] = ["site-packages", "bytecode/.pybench/site-packages"];
/// In a bundle, it names what the interpreter can import ahead of the project's code.
pub const OPENING_IMPORTS: &str = "site-packages/.opening-imports";
/// In a bundle for an interpreter, it says what to run.
pub const MAIN: &str = "main";
/// In the bundle for an interpreter that has NumPy.
pub const NUMPY_VERSION: &str = "numpy-version";

/// A component. Python and JavaScript benchmarks share their interpreter's.
pub struct Code {
    pub contents: Contents,
    make: OnceLock<Make>,
}

/// What a component tells of how it was made.
#[derive(Default)]
pub struct Make {
    pub compiler: Option<String>,
    pub has_allocator: bool,
}

impl Code {
    pub fn new(contents: impl Into<Contents>) -> Arc<Self> {
        Arc::new(Self { contents: contents.into(), make: OnceLock::new() })
    }

    pub fn make(&self) -> &Make {
        self.make.get_or_init(|| match self.contents.read() {
            Ok(bytes) => {
                Make { compiler: component::compiler_of(&bytes), has_allocator: instrument::has_allocator(&bytes) }
            }
            Err(_) => Make::default(),
        })
    }
}

/// Sources handed to an interpreter, and data, by relative path. The guest sees them under `/.pybench`, and
/// those under `root/` at `/` as well.
pub type Bundle = BTreeMap<String, Contents>;

/// All that the sandbox needs to make an instance.
#[derive(Clone)]
pub struct Guest {
    pub code: Arc<Code>,
    /// `None` for compiled code that comes with no data.
    pub bundle: Option<Bundle>,
    /// Covers code, bundle and departures.
    pub hash: Hash,
    /// Where its imports were looked for, in words. Those are this machine's paths, which it never sees.
    pub searched: Option<String>,
    pub numpy: Option<NumPy>,
    /// For the guest of a revision.
    pub departures: Option<Arc<Departures>>,
    pub needs_canonical_nans: bool,
}

fn hash_of<'a>(code: &Code, files: impl Iterator<Item = (&'a String, &'a Contents)>) -> Hash {
    fingerprint(&(code.contents.hash, files.map(|(path, contents)| (path, contents.hash)).collect::<Vec<_>>()))
}

impl Guest {
    pub fn compiled(code: Arc<Code>) -> Self {
        let (bundle, searched, numpy, departures) = Default::default();
        Self { hash: code.contents.hash, code, bundle, searched, numpy, departures, needs_canonical_nans: false }
    }

    pub fn with_bundle(code: Arc<Code>, bundle: Bundle) -> Self {
        if bundle.is_empty() {
            return Self::compiled(code);
        }
        let version = bundle.get(NUMPY_VERSION).and_then(|text| String::from_utf8(text.read().ok()?.into()).ok());
        let numpy = version.map(|version| NumPy { version, installed: None });
        Self { hash: hash_of(&code, bundle.iter()), bundle: Some(bundle), numpy, ..Self::compiled(code) }
    }

    pub fn is_interpreted(&self) -> bool {
        self.bundle.as_ref().is_some_and(|bundle| bundle.contains_key(MAIN))
    }

    pub fn with_departures(self, departures: Option<Arc<Departures>>) -> Self {
        let hash = departures.as_ref().map_or(self.hash, |own| fingerprint(&(self.hash, own.hash)));
        Self { hash, departures, ..self }
    }

    /// Covers the code and the installed packages, if it can import any of these ahead of the rest.
    pub fn packages_hash(&self) -> Option<Hash> {
        let bundle = self.bundle.as_ref().filter(|bundle| bundle.contains_key(OPENING_IMPORTS))?;
        let is_installed = |path: &str| PACKAGE_FOLDERS.iter().any(|folder| path.starts_with(folder));
        let variables = self.departures.as_ref().and_then(|own| own.variables.as_ref());
        let packages = hash_of(&self.code, bundle.iter().filter(|(path, _)| is_installed(path)));
        Some(fingerprint(&(packages, variables, self.needs_canonical_nans)))
    }
}
