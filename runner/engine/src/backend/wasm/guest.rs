//! What runs in the sandbox.

use std::collections::BTreeMap;
use std::sync::Arc;

use pybench_core::model::fingerprint;

/// The bytes of a component. Python and JavaScript benchmarks share their interpreter's.
pub struct Code {
    pub bytes: Vec<u8>,
    pub hash: blake3::Hash,
}

impl Code {
    pub fn new(bytes: Vec<u8>) -> Arc<Self> {
        Arc::new(Self { hash: blake3::hash(&bytes), bytes })
    }
}

/// Sources handed to an interpreter, by relative path. The guest sees them under `/.pybench`, and
/// those under `root/` at `/` as well.
pub type Bundle = BTreeMap<String, Contents>;
/// Shared by all the bundles that hold one file.
pub type Contents = Arc<[u8]>;

/// All that the sandbox needs to make an instance.
pub struct Guest {
    pub code: Arc<Code>,
    /// `None` for code that was compiled whole.
    pub bundle: Option<Bundle>,
    /// Covers code and bundle.
    pub hash: blake3::Hash,
    /// Where its imports were looked for, in words. Those are this machine's paths, which it never sees.
    pub searched: Option<String>,
}

impl Guest {
    pub fn compiled(code: Arc<Code>) -> Self {
        Self { hash: code.hash, code, bundle: None, searched: None }
    }

    pub fn interpreted(interpreter: Arc<Code>, bundle: Bundle) -> Self {
        let files: Vec<_> = bundle.iter().map(|(path, bytes)| (path, blake3::hash(bytes))).collect();
        Self { hash: fingerprint(&(interpreter.hash, files)), code: interpreter, bundle: Some(bundle), searched: None }
    }
}
