//! Takes sources and flags from a `compile_commands.json`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::Deserialize;

use super::compile::{Compiler, Unit};
use super::is_source;
use crate::files;
use crate::toolchain::lookalike::{pattern, text_of};
use crate::toolchain::{Builder, has_ending};

const CMAKE_CACHE: &str = "CMakeCache.txt";
const FOLDER_FLAGS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];
/// The flags that say what the code means, or how far it is optimised. Others are for another machine.
const KEPT_FLAGS: &str = r"^-(?:[DU].+|std=.+|O[123sz]|f(?:no-)?(?:fast-math|strict-aliasing|wrapv|(?:un)?signed-char|rtti|exceptions|unroll-loops|math-errno))$";

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    #[serde(default)]
    arguments: Vec<String>,
    #[serde(default)]
    command: String,
}

impl Entry {
    /// `way_to` takes an absolute path.
    fn flags(&self, way_to: impl Fn(PathBuf) -> PathBuf) -> Vec<String> {
        let mut words = self.arguments.iter().cloned().chain(shlex::split(&self.command).unwrap_or_default()).skip(1);
        let (place, mut flags) = (|path: &str| files::resolved(&self.directory.join(path)), Vec::new());
        while let Some(mut word) = words.next() {
            if ["-D", "-U"].contains(&&*word) || FOLDER_FLAGS.contains(&&*word) {
                word += &words.next().unwrap_or_default();
            }
            if let Some(folder) = FOLDER_FLAGS.iter().find_map(|flag| word.strip_prefix(flag)).map(place) {
                // This machine's C library is not the sandbox's.
                flags.extend((folder != Path::new("/usr/include")).then(|| format!("-I{}", way_to(folder).display())));
            } else if word == "-include" {
                flags.extend(words.next().map(|file| format!("--include={}", way_to(place(&file)).display())));
            } else if pattern!(KEPT_FLAGS).is_match(&word) {
                flags.push(word);
            }
        }
        flags
    }
}

/// Also one that the build makes sources from.
fn is_build_file(file: &Path) -> bool {
    let names = ["CMakeLists.txt", "meson.build", "Makefile", "configure.ac"];
    names.iter().any(|name| file.ends_with(name)) || has_ending(file, &["cmake", "in", "cmakein", "y", "l", "proto"])
}

/// `path` is from the project's root.
pub fn units(compiler: &Compiler, path: &Path) -> Result<Vec<Unit>> {
    let builder = compiler.builder;
    let todays = builder.working_root.join(path);
    ensure!(
        todays.is_file(),
        "there is no {}: configure the build, as with `cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON`",
        path.display()
    );
    let todays = files::resolved(&todays);
    let own = if builder.is_database_outdated(&todays) { builder.configure_anew(&todays)? } else { todays.clone() };
    let entries: Vec<Entry> =
        serde_json::from_str(&text_of(&own)).with_context(|| format!("{} is no list of commands", path.display()))?;
    let build_folder = Some(files::folder_of(&own)).filter(|folder| *folder != builder.working_root);
    let way_to = |path: PathBuf| match &builder.checkout {
        Some(checkout) if !build_folder.is_some_and(|folder| path.starts_with(folder)) => {
            compiler.way_to(&checkout.relocate(&path))
        }
        _ => compiler.way_to(&path),
    };
    let unit = |entry: &Entry| Unit {
        source: way_to(files::resolved(&entry.directory.join(&entry.file))),
        flags: entry.flags(way_to),
    };
    let units = entries
        .iter()
        .filter(|entry| is_source(&entry.file))
        .map(unit)
        .unique_by(|unit| unit.source.clone())
        .collect_vec();
    ensure!(
        units.iter().any(|unit| unit.source.is_relative()),
        "{} names no source of this project: was it made in another folder? Configure the build again",
        path.display()
    );
    Ok(units)
}

impl Builder {
    /// Whether the files that it was made from may say otherwise here.
    fn is_database_outdated(&self, database: &Path) -> bool {
        let modified = |file: &Path| file.metadata().and_then(|own| own.modified()).ok();
        // CMake rewrites this each time, and the database only when that changes.
        let made = modified(&database.with_file_name("CMakeFiles/cmake.check_cache")).max(modified(database));
        let walk = || ignore::Walk::new(&self.working_root).flatten().map(ignore::DirEntry::into_path);
        let is_edited = |file: PathBuf| {
            is_build_file(&file) && !file.starts_with(files::folder_of(database)) && modified(&file) > made
        };
        self.checkout.as_ref().is_some_and(|checkout| checkout.has_other(is_build_file))
            || (database.with_file_name(CMAKE_CACHE).exists() && walk().any(is_edited))
    }

    /// Has CMake make another, with the options that the user's was made with.
    fn configure_anew(&self, database: &Path) -> Result<PathBuf> {
        let cache = text_of(&database.with_file_name(CMAKE_CACHE));
        let sources = cache.lines().find_map(|line| line.strip_prefix("CMAKE_HOME_DIRECTORY:INTERNAL=")).context(
            "the revision's build files differ, so today's compile_commands.json does not hold for it, and only CMake \
             can be asked for another. Name the `sources` under [c] in pybench.toml instead",
        )?;
        let sources = files::resolved(sources.as_ref());
        // An option that is at today's default is not the user's choice, and a revision may have another default.
        let defaults = text_of(&self.run_cmake(&sources, &[])?.with_file_name(CMAKE_CACHE));
        let options = pattern!(r"(?m)^\w+:(?:BOOL|STRING|UNINITIALIZED)=.*$").find_iter(&cache).map(|own| own.as_str());
        let chosen = options.filter(|option| !defaults.lines().contains(option)).collect_vec();
        self.run_cmake(&self.checkout.as_ref().map_or(sources.clone(), |checkout| checkout.relocate(&sources)), &chosen)
    }

    /// Returns the database.
    fn run_cmake(&self, sources: &Path, options: &[&str]) -> Result<PathBuf> {
        let (folder, mut cmake) = (self.workspace([])?, Command::new("cmake"));
        cmake.arg("-S").arg(sources).arg("-B").arg(&folder).args(options.iter().map(|option| format!("-D{option}")));
        self.run(cmake.arg("-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"))?;
        Ok(folder.join("compile_commands.json"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_flags_that_mean_something_in_the_sandbox_are_kept() {
        let command = r#"cc -DNAME=\"a\" -D B -Iinc -isystem /usr/include -march=native -O3 -O0 -fPIC -std=c11 -include pre.h -c a.c"#;
        let entry =
            Entry { directory: "/no/build".into(), file: "a.c".into(), arguments: Vec::new(), command: command.into() };
        assert_eq!(
            entry.flags(|path| path),
            ["-DNAME=\"a\"", "-DB", "-I/no/build/inc", "-O3", "-std=c11", "--include=/no/build/pre.h"]
        );
    }
}
