//! Hides the values that `--env KEY` passes on.

use std::collections::HashSet;

const MASK: &str = "***";
/// A shorter value, such as `1`, is no secret and would blot out much else.
const SHORTEST: usize = 4;
/// Text may hold a value cut short, wrapped or escaped, so each piece of this length is looked for.
const PIECE: usize = 8;

#[derive(Default)]
pub struct Secrets {
    short: Vec<String>,
    long: Vec<String>,
    pieces: HashSet<Vec<u8>>,
}

impl Secrets {
    pub fn new(values: impl Iterator<Item = String>) -> Self {
        let (long, short): (Vec<String>, _) =
            values.filter(|value| value.len() >= SHORTEST).partition(|value| value.len() >= PIECE);
        let pieces = long.iter().flat_map(|value| value.as_bytes().windows(PIECE)).map(Vec::from).collect();
        Self { short, long, pieces }
    }

    pub fn is_empty(&self) -> bool {
        self.short.is_empty() && self.long.is_empty()
    }

    pub fn mask_text(&self, text: &str) -> String {
        let mut is_secret = vec![false; text.len()];
        for (start, _) in text.as_bytes().windows(PIECE).enumerate().filter(|(_, piece)| self.pieces.contains(*piece)) {
            is_secret[start..start + PIECE].fill(true);
        }
        for (start, found) in self.short.iter().flat_map(|value| text.match_indices(value.as_str())) {
            is_secret[start..start + found.len()].fill(true);
        }
        let mut masked = String::new();
        for (position, letter) in text.char_indices() {
            match (is_secret[position], position > 0 && is_secret[position - 1]) {
                (false, _) => masked.push(letter),
                (true, false) => masked.push_str(MASK),
                (true, true) => {}
            }
        }
        masked
    }

    /// A name keys what is stored, so a chance likeness to a value must not change it.
    pub fn mask_name(&self, name: &str) -> String {
        self.long.iter().fold(name.to_owned(), |name, value| name.replace(value, MASK))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_hidden_whole_or_in_pieces() {
        let secrets = Secrets::new(["token_0123456789é", "pin7", "1"].map(str::to_owned).into_iter());
        assert_eq!(secrets.mask_text("a token_0123456789é, 1 pin7"), "a ***, 1 ***");
        assert_eq!(secrets.mask_text("23456789\\xe9"), "***\\xe9");
        assert_eq!(["x_token_0123456789é", "pin7"].map(|name| secrets.mask_name(name)), ["x_***", "pin7"]);
    }
}
