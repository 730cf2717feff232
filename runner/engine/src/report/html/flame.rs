//! A differential flame graph: callers above what they call, each as wide as its fuel in both builds together, and
//! coloured by the change in its own.

use std::collections::BTreeMap;

use indicatif::HumanCount;
use serde::Serialize;

use crate::report::text::{inert, percent};
use pybench_core::model::Attribution;

/// Narrower ones could be neither seen nor pointed at.
const LEAST_WIDTH: f64 = 0.001;
const MOST_ROWS: usize = 60;

/// Old and new.
type Fuel = [f64; 2];

#[derive(Default)]
struct Node<'a> {
    own: Fuel,
    total: Fuel,
    callees: BTreeMap<&'a str, Node<'a>>,
}

#[derive(Serialize)]
pub struct Flame {
    rows: usize,
    frames: Vec<Frame>,
}

/// Places and widths are percentages.
#[derive(Serialize)]
struct Frame {
    left: String,
    width: String,
    row: usize,
    name: String,
    tip: String,
    /// `bad` for more fuel, and `new` for less.
    class: &'static str,
    /// From 0 to 1, for the largest change.
    strength: String,
}

impl Node<'_> {
    fn weight(&self) -> f64 {
        self.total[0] + self.total[1]
    }

    fn largest_change(&self) -> f64 {
        self.callees.values().map(Self::largest_change).fold((self.own[1] - self.own[0]).abs(), f64::max)
    }
}

struct Layout {
    whole: f64,
    old_total: f64,
    largest_change: f64,
    frames: Vec<Frame>,
}

impl Layout {
    fn place(&mut self, name: &str, node: &Node, mut left: f64, row: usize) {
        let (width, change) = (node.weight() / self.whole, node.own[1] - node.own[0]);
        if width < LEAST_WIDTH || row == MOST_ROWS {
            return;
        }
        let (name, both) =
            (inert(name), |fuel: Fuel| fuel.map(|own| HumanCount(own.round() as u64).to_string()).join(" → "));
        let share = percent(change / self.old_total);
        self.frames.push(Frame {
            left: format!("{:.2}", 100.0 * left),
            width: format!("{:.2}", 100.0 * width),
            row,
            tip: format!(
                "{name}\nitself: {} ({share} of the total)\nwith what it calls: {}",
                both(node.own),
                both(node.total)
            ),
            name,
            class: if change > 0.0 { "bad" } else { "new" },
            strength: format!("{:.2}", 0.75 * change.abs() / self.largest_change),
        });
        for (name, callee) in &node.callees {
            self.place(name, callee, left, row + 1);
            left += callee.weight() / self.whole;
        }
    }
}

pub fn flame(Attribution { old, new, .. }: &Attribution) -> Flame {
    let mut root = Node::default();
    for (side, stacks) in [old, new].into_iter().enumerate() {
        for (stack, &fuel) in stacks.iter().filter(|(_, fuel)| **fuel > 0.0) {
            let mut node = &mut root;
            node.total[side] += fuel;
            for name in stack {
                node = node.callees.entry(name).or_default();
                node.total[side] += fuel;
            }
            node.own[side] += fuel;
        }
    }
    // The SDK's way to the benchmark says nothing.
    let (mut name, mut top) = ("all", &root);
    while let Some((next_name, next)) = top.callees.first_key_value().filter(|(_, only)| only.total == top.total) {
        (name, top) = (next_name, next);
    }
    let (whole, old_total, largest_change) =
        (top.weight().max(1.0), top.total[0].max(1.0), top.largest_change().max(1.0));
    let mut layout = Layout { whole, old_total, largest_change, frames: Vec::new() };
    layout.place(name, top, 0.0, 0);
    Flame { rows: layout.frames.iter().map(|frame| frame.row + 1).max().unwrap_or(0), frames: layout.frames }
}
