//! The imports, classes and functions of a Python file, read as text so that no interpreter is needed.

use crate::toolchain::lookalike::pattern;

pub const EVERYTHING: &str = "*";

/// A name that an import statement binds.
pub struct Import {
    pub bound: String,
    /// The dotted name that it stands for.
    pub target: String,
}

pub struct Function<'a> {
    /// For a fixture, the one that tests know it by.
    pub name: &'a str,
    parameters: &'a str,
    pub is_fixture: bool,
}

impl<'a> Function<'a> {
    /// Those with no default.
    pub fn required_parameters(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let lines = self.parameters.lines().filter_map(|line| line.split('#').next());
        let required = lines.flat_map(|line| line.split(',')).filter(|own| !own.contains('='));
        required.filter_map(|own| own.split(':').next()).map(str::trim)
    }
}

pub fn functions(text: &str) -> impl Iterator<Item = Function<'_>> {
    pattern!(r"(?m)^[ \t]*(?:async )?def [^ (\n]+ *\(").find_iter(text).map(|head| {
        let name = head.as_str().trim_end_matches(['(', ' ']).rsplit(' ').next().unwrap_or_default();
        let decorators = text[..head.start()].rsplit("def ").next().unwrap_or_default();
        let fixture = pattern!(r#"@[[:word:].]*fixture(?:\([^@]*?\bname *= *["']([[:word:]]+))?"#).captures(decorators);
        let (is_fixture, name) =
            (fixture.is_some(), fixture.and_then(|own| own.get(1)).map_or(name, |own| own.as_str()));
        Function { name, parameters: up_to_closing_bracket(&text[head.end()..]), is_fixture }
    })
}

fn up_to_closing_bracket(text: &str) -> &str {
    let mut depth = 0;
    for token in pattern!(r#"[()]|#.*|"[^"\n]*"|'[^'\n]*'"#).find_iter(text) {
        match token.as_str() {
            ")" if depth == 0 => return &text[..token.start()],
            ")" => depth -= 1,
            "(" => depth += 1,
            _ => {}
        }
    }
    text
}

/// The module and the list of names of each `from` statement.
pub fn from_statements(text: &str) -> impl Iterator<Item = [&str; 2]> {
    let statement = pattern!(r"(?m)^[ \t]*from +(\S+) +import *(\([^)]*\)|(?:.*\\\r?\n)*.*)");
    statement.captures_iter(text).map(|found| found.extract().1)
}

pub fn imports(text: &str) -> Vec<Import> {
    let plain = pattern!(r"(?m)^[ \t]*import +(.*)").captures_iter(text).map(|found| ["", found.extract::<1>().1[0]]);
    let mut found = Vec::new();
    for [module, list] in from_statements(text).chain(plain) {
        for item in pattern!(r"#.*|([\w.]+|\*)(?:\s+as\s+(\w+))?").captures_iter(list) {
            let Some(name) = item.get(1).map(|name| name.as_str()) else { continue };
            let alias = item.get(2).map(|alias| alias.as_str());
            let name = if alias.is_some() { name } else { head_of(name) };
            let target = if module.is_empty() { name.to_owned() } else { format!("{module}.{name}") };
            found.push(Import { bound: alias.unwrap_or(name).to_owned(), target });
        }
    }
    found
}

pub fn head_of(dotted: &str) -> &str {
    dotted.split('.').next().unwrap_or(dotted)
}

/// Those of the class of this name, or of all for `*`.
pub fn bases<'a>(text: &'a str, class: &str) -> Vec<&'a str> {
    let classes = pattern!(r"(?m)^[ \t]*class +(\w+)(?:\[.*\])? *\(([^)]+)").captures_iter(text);
    let lists = classes.map(|found| found.extract().1).filter(|[name, _]| [*name, EVERYTHING].contains(&class));
    lists.flat_map(|[_, list]| pattern!(r"[\w.]+").find_iter(list)).map(|base| base.as_str()).collect()
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn each_form_of_import_binds_its_name() {
        let text = "import a.b, c.d as e\nfrom .f import (g,  # h\n  i as j)\nif x:\n  from k import *\nfrom l import m, \\\n n";
        let found = imports(text).into_iter().map(|own| format!("{}={}", own.bound, own.target)).join(" ");
        assert_eq!(found, "g=.f.g j=.f.i *=k.* m=l.m n=l.n a=a e=c.d");
    }

    #[test]
    fn parameters_go_on_past_brackets_of_their_own() {
        let text = "def a(\n  b: tuple[()],  # c)\n  d=f(')'), *, e\n): g(h)";
        assert_eq!(
            functions(text).next().unwrap().required_parameters().filter(|own| !own.is_empty()).join(" "),
            "b * e"
        );
    }
}
