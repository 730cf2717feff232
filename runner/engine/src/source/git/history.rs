//! The commits that changed a path.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::ObjectId;

use super::Repository;
use pybench_core::model::Commit;

pub struct ChangedFile {
    pub path: PathBuf,
    pub contents: Vec<u8>,
    /// The file in each parent commit that has it.
    pub before: Vec<Vec<u8>>,
}

pub(super) struct Node {
    pub parents: Vec<ObjectId>,
    pub time: i64,
    /// The blob or tree at the path in question.
    pub entry: Option<ObjectId>,
}

impl Repository {
    /// Visits each file at or under `path` in each commit where it differs from all parents, oldest first.
    pub fn each_change(&self, path: &Path, mut visit: impl FnMut(&Commit, &ChangedFile)) -> Result<()> {
        let path = self.relative(path)?;
        let nodes = self.ancestry(&path)?;
        for id in oldest_first(&nodes) {
            let node = &nodes[&id];
            let before: Vec<ObjectId> = node.parents.iter().filter_map(|parent| nodes.get(parent)?.entry).collect();
            if let Some(entry) = node.entry.filter(|entry| !before.contains(entry)) {
                let commit = self.describe(id)?;
                self.changed_files(&path, entry, &before)?.iter().for_each(|file| visit(&commit, file));
            }
        }
        Ok(())
    }

    /// The commit that last changed a file, if the working tree has it so too.
    pub fn last_change(&self, file: &Path) -> Option<Commit> {
        let (path, mut id) = (self.relative(file).ok()?, self.commit_named("HEAD").ok()?);
        let entry = |id: ObjectId| {
            Some(self.repository.find_commit(id).ok()?.tree().ok()?.lookup_entry_by_path(&path).ok()??.object_id())
        };
        let (blob, now) = (entry(id)?, std::fs::read(file).ok()?);
        let without_returns = |text: Vec<u8>| text.into_iter().filter(|&byte| byte != b'\r');
        without_returns(self.contents(blob).ok()?).eq(without_returns(now)).then_some(())?;
        loop {
            let mut parents =
                Vec::from_iter(self.repository.find_commit(id).ok()?.parent_ids().map(gix::Id::detach)).into_iter();
            match parents.find(|&parent| entry(parent) == Some(blob)) {
                Some(parent) => id = parent,
                None => return self.describe(id).ok(),
            }
        }
    }

    /// The files of a blob or tree at `path` that none of the parents' entries there has.
    fn changed_files(&self, path: &Path, entry: ObjectId, parents: &[ObjectId]) -> Result<Vec<ChangedFile>> {
        let parents = parents.iter().map(|&entry| self.blobs(entry, path)).collect::<Result<Vec<_>>>()?;
        let mut changed = Vec::new();
        for (path, blob) in self.blobs(entry, path)? {
            let before: Vec<ObjectId> = parents.iter().filter_map(|blobs| blobs.get(&path).copied()).collect();
            if !before.contains(&blob) {
                let before = before.into_iter().map(|blob| self.contents(blob)).collect::<Result<_>>()?;
                changed.push(ChangedFile { path, contents: self.contents(blob)?, before });
            }
        }
        Ok(changed)
    }

    fn ancestry(&self, path: &Path) -> Result<HashMap<ObjectId, Node>> {
        let mut nodes = HashMap::new();
        let Ok(head) = self.commit_named("HEAD") else { return Ok(nodes) };
        self.fetch_versions(path)?;
        for info in self.repository.rev_walk([head]).all()? {
            let commit = info?.object()?;
            let node = Node {
                parents: commit.parent_ids().map(gix::Id::detach).collect(),
                time: commit.time()?.seconds,
                entry: commit.tree()?.lookup_entry_by_path(path)?.map(|entry| entry.object_id()),
            };
            nodes.insert(commit.id, node);
        }
        Ok(nodes)
    }

    fn blobs(&self, entry: ObjectId, path: &Path) -> Result<BTreeMap<PathBuf, ObjectId>> {
        if self.repository.find_header(entry)?.kind().is_blob() {
            return Ok(BTreeMap::from([(path.to_owned(), entry)]));
        }
        let files = self.repository.find_tree(entry)?.traverse().breadthfirst.files()?;
        let blobs = files.into_iter().filter(|file| file.mode.is_blob());
        Ok(blobs.map(|file| (path.join(file.filepath.to_string()), file.oid)).collect())
    }

    fn contents(&self, blob: ObjectId) -> Result<Vec<u8>> {
        Ok(self.repository.find_blob(blob)?.take_data())
    }
}

/// By date, but never a commit before its parent, since dates tie and clocks err.
pub(super) fn oldest_first(nodes: &HashMap<ObjectId, Node>) -> Vec<ObjectId> {
    let mut children: HashMap<ObjectId, Vec<ObjectId>> = HashMap::new();
    // For each commit, how many of its parents are still to come.
    let mut waiting_for: HashMap<ObjectId, usize> = HashMap::new();
    let mut ready = BinaryHeap::new();
    for (&id, node) in nodes {
        // A shallow clone lacks some parents.
        for &parent in node.parents.iter().filter(|parent| nodes.contains_key(*parent)) {
            children.entry(parent).or_default().push(id);
            *waiting_for.entry(id).or_default() += 1;
        }
        if !waiting_for.contains_key(&id) {
            ready.push(Reverse((node.time, id)));
        }
    }
    let mut order = Vec::with_capacity(nodes.len());
    while let Some(Reverse((_, id))) = ready.pop() {
        order.push(id);
        for child in children.remove(&id).unwrap_or_default() {
            let parents_left = waiting_for.get_mut(&child).expect("a child has parents");
            *parents_left -= 1;
            if *parents_left == 0 {
                ready.push(Reverse((nodes[&child].time, child)));
            }
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commits_come_by_date_but_after_their_parents() {
        let id = |number: u8| ObjectId::from([number; 20]);
        let node =
            |time, parents: &[u8]| Node { parents: parents.iter().copied().map(id).collect(), time, entry: None };
        // The root's parent is cut off, and the merge was made on a slow clock.
        let nodes = [(1, node(10, &[9])), (2, node(30, &[1])), (3, node(20, &[1])), (4, node(5, &[2, 3]))];
        let nodes = nodes.map(|(number, node)| (id(number), node)).into();
        assert_eq!(oldest_first(&nodes), [1, 3, 2, 4].map(id));
    }
}
