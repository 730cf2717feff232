//! Where fuel goes, by function and by the calls that led there.

use std::collections::BTreeMap;

/// Stands for fuel that falls to no function: the SDK's loop, and rounding.
pub const REST: &str = "(rest)";

/// Functions from the outermost in, with what the last burns itself in one call of the benchmark.
pub type Stacks = BTreeMap<Vec<String>, f64>;

#[derive(Clone, Debug, PartialEq)]
pub struct FunctionFuel {
    pub name: String,
    pub old: i64,
    pub new: i64,
}

/// The fuel of two builds.
#[derive(Clone, Debug, Default)]
pub struct Attribution {
    /// Those that moved furthest the way that the total did come first. Each side sums to its total.
    pub functions: Vec<FunctionFuel>,
    pub old: Stacks,
    pub new: Stacks,
}

/// Each function's own fuel, in whole units.
fn by_function(stacks: &Stacks, total: u64) -> BTreeMap<&str, i64> {
    let mut sums = BTreeMap::<&str, f64>::new();
    for (name, fuel) in stacks.iter().filter_map(|(stack, fuel)| Some((stack.last()?, fuel))) {
        *sums.entry(name).or_default() += fuel;
    }
    let mut whole: BTreeMap<&str, i64> = sums.into_iter().map(|(name, fuel)| (name, fuel.round() as i64)).collect();
    whole.insert(REST, total as i64 - whole.values().sum::<i64>());
    whole.retain(|_, fuel| *fuel != 0);
    whole
}

impl Attribution {
    pub fn new(old: Stacks, old_total: u64, new: Stacks, new_total: u64) -> Self {
        let mut both = BTreeMap::<&str, (i64, i64)>::new();
        by_function(&old, old_total).into_iter().for_each(|(name, fuel)| both.entry(name).or_default().0 = fuel);
        by_function(&new, new_total).into_iter().for_each(|(name, fuel)| both.entry(name).or_default().1 = fuel);
        let mut functions =
            Vec::from_iter(both.into_iter().map(|(name, (old, new))| FunctionFuel { name: name.to_owned(), old, new }));
        let direction = if new_total < old_total { -1 } else { 1 };
        functions.sort_by_key(|own| (own.old == own.new, (own.old - own.new) * direction, -own.new));
        Self { functions, old, new }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stacks(lines: &[(&str, f64)]) -> Stacks {
        lines.iter().map(|(stack, fuel)| (stack.split_whitespace().map(str::to_owned).collect(), *fuel)).collect()
    }

    #[test]
    fn functions_sum_to_the_totals_and_the_one_that_moved_most_leads() {
        let old = stacks(&[("", 3.0), ("a", 500.0), ("a b", 10.0), ("a c", 40.0), ("a c b", 10.0)]);
        let new = stacks(&[("", 3.0), ("a", 500.0), ("a b", 90.4), ("a d", 5.0)]);
        let functions = Attribution::new(old, 563, new, 598).functions;
        let rows = Vec::from_iter(functions.iter().map(|own| (&*own.name, own.old, own.new)));
        assert_eq!(rows, [("b", 20, 90), ("d", 0, 5), ("c", 40, 0), ("a", 500, 500), (REST, 3, 3)]);
    }
}
