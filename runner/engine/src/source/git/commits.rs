//! Commits by their names, and those between two.

use std::collections::HashMap;

use anyhow::{Result, anyhow};
use gix::ObjectId;
use pybench_core::model::Commit;

use super::history::{Node, oldest_first};
use super::{Repository, SHORT_ID};

/// A commit and its parents.
pub struct Lineage {
    pub id: ObjectId,
    pub parents: Vec<ObjectId>,
}

impl Repository {
    pub fn resolve(&self, revision: &str) -> Result<ObjectId> {
        self.commit_named(revision).map_err(|_| match self.is_shallow() {
            true => anyhow!(
                "this shallow clone has no revision `{revision}`. Fetch it with `git fetch --unshallow origin \
                 '+refs/heads/*:refs/remotes/origin/*'`, or on GitHub Actions check out with `fetch-depth: 0`"
            ),
            false => anyhow!("this repository has no revision `{revision}`: check the name, or run `git fetch`"),
        })
    }

    pub(super) fn commit_named(&self, revision: &str) -> Result<ObjectId> {
        if self.has_reftable() {
            return self.resolve_with_git(revision);
        }
        Ok(self.repository.rev_parse_single(revision)?.object()?.peel_to_commit()?.id)
    }

    pub fn describe(&self, id: ObjectId) -> Result<Commit> {
        let commit = self.repository.find_commit(id)?;
        Ok(Commit {
            id: id.to_hex_with_len(SHORT_ID).to_string(),
            full_id: id.to_string(),
            date: format!("{:.0}", jiff::Timestamp::from_second(commit.time()?.seconds)?),
            subject: commit.message()?.summary().to_string(),
        })
    }

    /// Those that `last` has and `base` lacks, oldest first.
    pub fn commits_between(&self, base: ObjectId, last: ObjectId) -> Result<Vec<Lineage>> {
        let mut nodes = HashMap::new();
        for info in self.repository.rev_walk([last]).with_hidden([base]).all()? {
            let commit = info?.object()?;
            let parents = commit.parent_ids().map(gix::Id::detach).collect();
            nodes.insert(commit.id, Node { parents, time: commit.time()?.seconds, entry: None });
        }
        Ok(oldest_first(&nodes).into_iter().map(|id| Lineage { id, parents: nodes[&id].parents.clone() }).collect())
    }
}
