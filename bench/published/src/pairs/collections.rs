use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};

use rustc_hash::FxHashSet;

use super::{Data, Pair};

fn sorted(numbers: &[u32], sort: fn(&mut [u32])) -> Vec<u32> {
    let mut all = numbers.to_vec();
    sort(&mut all);
    all
}

fn insertion_sort(all: &mut [u32]) {
    for next in 1..all.len() {
        let mut at = next;
        while at > 0 && all[at - 1] > all[at] {
            all.swap(at - 1, at);
            at -= 1;
        }
    }
}

fn found(data: &Data, has: impl Fn(&u32) -> bool) -> u64 {
    data.numbers.iter().filter(|number| has(number)).count() as u64
}

pub const PAIRS: &[Pair] = &[
    (
        "sip_or_fx_hash",
        |data| data.numbers.iter().collect::<HashSet<_>>().len() as u64,
        |data| data.numbers.iter().collect::<FxHashSet<_>>().len() as u64,
    ),
    (
        "tree_or_hash_of_words",
        |data| {
            data.text
                .split(' ')
                .zip(0..)
                .fold(BTreeMap::new(), |mut all, (word, at)| {
                    all.insert(word, at);
                    all
                })
                .len() as u64
        },
        |data| data.text.split(' ').zip(0..).collect::<HashMap<_, u32>>().len() as u64,
    ),
    (
        "scan_or_binary_search",
        |data| {
            let all = sorted(&data.numbers[..512], <[u32]>::sort_unstable);
            found(data, |number| all.iter().any(|own| own == number))
        },
        |data| {
            let all = sorted(&data.numbers[..512], <[u32]>::sort_unstable);
            found(data, |number| all.binary_search(number).is_ok())
        },
    ),
    (
        "insertion_or_library_sort",
        |data| sorted(&data.numbers[..256], insertion_sort)[128].into(),
        |data| sorted(&data.numbers[..256], <[u32]>::sort_unstable)[128].into(),
    ),
    (
        "sort_or_select",
        |data| sorted(&data.numbers, <[u32]>::sort_unstable)[1024].into(),
        |data| (*data.numbers.clone().select_nth_unstable(1024).1).into(),
    ),
    (
        "histogram",
        |data| {
            let mut counts = HashMap::new();
            data.text.bytes().for_each(|byte| *counts.entry(byte).or_insert(0) += 1);
            counts[&b'e']
        },
        |data| {
            let mut counts = [0; 256];
            data.text.bytes().for_each(|byte| counts[usize::from(byte)] += 1);
            counts[usize::from(b'e')]
        },
    ),
    (
        "list_or_ring",
        |data| data.numbers.iter().collect::<LinkedList<_>>().into_iter().map(|&number| u64::from(number)).sum(),
        |data| data.numbers.iter().collect::<VecDeque<_>>().into_iter().map(|&number| u64::from(number)).sum(),
    ),
    (
        "heap_or_library_sort",
        |data| BinaryHeap::from(data.numbers.clone()).into_sorted_vec()[1024].into(),
        |data| sorted(&data.numbers, <[u32]>::sort_unstable)[1024].into(),
    ),
    (
        "remove_or_retain",
        |data| {
            let mut all = data.numbers.clone();
            (0..all.len()).rev().filter(|&at| data.numbers[at] % 2 == 1).for_each(|at| _ = all.remove(at));
            all.len() as u64
        },
        |data| {
            let mut all = data.numbers.clone();
            all.retain(|number| number % 2 == 0);
            all.len() as u64
        },
    ),
    (
        "smallest_ten",
        |data| sorted(&data.numbers, <[u32]>::sort)[9].into(),
        |data| {
            let mut heap = BinaryHeap::from_iter(data.numbers.iter().map(Reverse));
            std::iter::from_fn(|| heap.pop()).nth(9).map_or(0, |Reverse(&number)| number.into())
        },
    ),
    (
        "tree_or_bits",
        |data| {
            let mut seen = BTreeSet::new();
            data.numbers.iter().filter(|&number| seen.insert(number % 4096)).count() as u64
        },
        |data| {
            let mut words = [0u64; 64];
            data.numbers.iter().for_each(|number| words[*number as usize % 4096 / 64] |= 1 << (number % 64));
            words.iter().map(|word| u64::from(word.count_ones())).sum()
        },
    ),
    (
        "sort_by_key_or_cached_key",
        |data| sorted(&data.numbers[..256], |all| all.sort_by_key(u32::to_string))[9].into(),
        |data| sorted(&data.numbers[..256], |all| all.sort_by_cached_key(u32::to_string))[9].into(),
    ),
];
