use std::fmt::Write;
use std::hint::black_box;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Pair;

fn length(text: &str) -> u64 {
    black_box(text).len() as u64
}

fn encode_by_bits(bytes: &[u8]) -> String {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let (mut text, mut pending, mut bits) = (String::new(), 0usize, 0);
    for &byte in bytes {
        (pending, bits) = (pending << 8 | usize::from(byte), bits + 8);
        while bits >= 6 {
            bits -= 6;
            text.push(DIGITS[pending >> bits & 63].into());
        }
    }
    text
}

pub const PAIRS: &[Pair] = &[
    (
        "format_or_itoa",
        |data| data.numbers.iter().map(|number| length(&format!("{number}"))).sum(),
        |data| data.numbers.iter().map(|&number| length(itoa::Buffer::new().format(number))).sum(),
    ),
    (
        "position_or_memchr",
        |data| data.text.bytes().position(|byte| byte == b'#').unwrap_or(1) as u64,
        |data| memchr::memchr(b'#', data.text.as_bytes()).unwrap_or(1) as u64,
    ),
    (
        "windows_or_memmem",
        |data| data.text.as_bytes().windows(6).position(|window| window == black_box(b"needle")).unwrap_or(1) as u64,
        |data| memchr::memmem::find(data.text.as_bytes(), b"needle").unwrap_or(1) as u64,
    ),
    (
        "encode_base64",
        |data| length(&encode_by_bits(&data.text.as_bytes()[..6000])),
        |data| length(&STANDARD.encode(&data.text[..6000])),
    ),
    (
        "upper_case",
        |data| length(&String::from_iter(data.text.chars().flat_map(char::to_uppercase))),
        |data| length(&data.text.to_ascii_uppercase()),
    ),
    (
        "concatenate_or_append",
        |data| length(&data.text[..2000].split(' ').fold(String::new(), |all, word| format!("{all}{word}"))),
        |data| length(&String::from_iter(data.text[..2000].split(' '))),
    ),
    (
        "count_lines",
        |data| data.text.split('\n').count() as u64 - 1,
        |data| memchr::memchr_iter(b'\n', data.text.as_bytes()).count() as u64,
    ),
    (
        "split_words",
        |data| data.text.split_whitespace().map(str::to_owned).map(|word| length(&word)).sum(),
        |data| data.text.split_ascii_whitespace().map(length).sum(),
    ),
    (
        "hexadecimal",
        |data| {
            let mut text = String::new();
            data.text.bytes().for_each(|byte| write!(text, "{byte:02x}").expect("a string takes all"));
            length(&text)
        },
        |data| {
            let digits = data.text.bytes().flat_map(|byte| [byte >> 4, byte & 15]);
            length(&String::from_iter(digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)]))))
        },
    ),
    (
        "is_ascii",
        |data| data.text.chars().all(|letter| u32::from(letter) < 128).into(),
        |data| data.text.is_ascii().into(),
    ),
    (
        "edit_distance",
        |data| strsim::osa_distance(&data.text[..60], &data.text[1..61]) as u64,
        |data| strsim::damerau_levenshtein(&data.text[..60], &data.text[1..61]) as u64,
    ),
    (
        "replace",
        |data| length(&data.text.replace(black_box(" "), black_box("_"))),
        |data| length(&String::from_iter(data.text.chars().map(|letter| if letter == ' ' { '_' } else { letter }))),
    ),
];
