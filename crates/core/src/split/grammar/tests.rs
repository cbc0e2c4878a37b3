//! Each grammar, in each of its forms, against the regex that it stands for.

use super::*;
use crate::simd::{portable::Portable, with_best_simd};
use fancy_regex::Regex;

/// Each regex splits the pieces of the one before, and what it does not match is a piece too.
fn regexes(grammar: Grammar) -> Vec<Regex> {
    let white = r"\s*[\r\n]+|\s+(?!\S)|\s+";
    let (prefix, symbols) = (r"[^\r\n\p{L}\p{N}]?", r" ?[^\s\p{L}\p{N}]+");
    let (upper, lower) = (r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]");
    let contraction = "'s|'t|'re|'ve|'m|'ll|'d";
    let like_cl100k = |digits, white| {
        format!(r"(?i:{contraction})|{prefix}\p{{L}}+|{digits}|{symbols}[\r\n]*|{white}")
    };
    let like_o200k = |digits, ending: &str| {
        let words = format!("{prefix}{upper}*{lower}+{ending}|{prefix}{upper}+{lower}*{ending}");
        format!(r"{words}|{digits}|{symbols}[\r\n/]*|{white}")
    };
    let patterns = match grammar {
        Grammar::Gpt2 => {
            vec![format!(r"{contraction}| ?\p{{L}}+| ?\p{{N}}+|{symbols}|\s+(?!\S)|\s+")]
        }
        Grammar::Cl100k => vec![like_cl100k(r"\p{N}{1,3}", r"\s++$|\s*[\r\n]|\s+(?!\S)|\s")],
        Grammar::Llama3 => vec![like_cl100k(r"\p{N}{1,3}", white)],
        Grammar::Qwen => vec![like_cl100k(r"\p{N}", white)],
        Grammar::O200k => vec![like_o200k(r"\p{N}{1,3}", &format!("(?i:{contraction})?"))],
        Grammar::Tekken => vec![like_o200k(r"\p{N}", "")],
        Grammar::Multilingual => {
            let part = r"\p{L}[\p{L}\p{M}\p{Join_Control}]*";
            let word = format!(r"{prefix}\p{{M}}*{part}(?:['’]{part})*");
            vec![format!(r"{word}|\p{{N}}{{1,3}}|{symbols}[\r\n]*|{white}")]
        }
        Grammar::Phrases => vec![r"\p{N}{1,3}|[^\p{N}\r\n]+[\r\n]*|[\r\n]+".into()],
        Grammar::DeepSeek => vec![
            r"\p{N}{1,3}".into(),
            "[一-龥぀-ゟ゠-ヿ]+".into(),
            r"[[:punct:]][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|"
                .to_owned()
                + white,
        ],
    };
    patterns.iter().map(|pattern| Regex::new(pattern).unwrap()).collect()
}

const GRAMMARS: [Grammar; 9] = {
    use Grammar::*;
    [Gpt2, Cl100k, Llama3, Qwen, O200k, Tekken, DeepSeek, Multilingual, Phrases]
};

fn pieces_by_regexes<'a>(regexes: &[Regex], text: &'a str) -> Vec<&'a str> {
    let Some((regex, later)) = regexes.split_first() else { return vec![text] };
    let matches = regex.find_iter(text).map(|m| m.unwrap()).flat_map(|m| [m.start(), m.end()]);
    let mut bounds = Vec::from_iter([0].into_iter().chain(matches).chain([text.len()]));
    bounds.dedup();
    bounds.windows(2).flat_map(|part| pieces_by_regexes(later, &text[part[0]..part[1]])).collect()
}

/// Every class in every length of character, and every character that a grammar names.
#[rustfmt::skip]
const ATOMS: &[&str] = &[
    "a", "s", "l", "e", "r", "é", "ſ", "ꞔ", "𐐨", "A", "S", "L", "É", "ǅ", "Ⅎ", "𐐀",
    "ʰ", "א", "中", "か", "𠀀", "\u{301}", "\u{fe0f}", "\u{e0100}", "1", "²", "३", "𝟙",
    " ", " ", "\t", "\u{b}", "\u{85}", "\u{a0}", "\u{3000}", "\n", "\r",
    "'", "'", "'s", "'T", "'re", "'LL", "'vE", "/", ".", "\0", "\u{1c}", "§", "。", "😀",
    "・", "\u{3099}", "\u{3040}", "\u{200b}", "\u{200c}", "\u{200d}", "’",
];

/// A few atoms at a time, so that their rare orders come up, and runs that outgrow a window.
fn texts() -> impl Iterator<Item = String> {
    let mut random = fastrand::Rng::with_seed(2);
    let rounds = std::env::var("SPLIT_ROUNDS").map_or(10_000, |rounds| rounds.parse().unwrap());
    (0..rounds).map(move |_| {
        let few: Vec<_> = (0..random.usize(1..9)).map(|_| random.choice(ATOMS).unwrap()).collect();
        let mut text = String::new();
        for _ in 0..random.usize(..120) {
            let times = if random.u8(..60) == 0 { random.usize(..80) } else { 1 };
            text += &random.choice(&few).unwrap().repeat(times);
        }
        text
    })
}

fn pieces(simd: impl Simd, grammar: Grammar, text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    let keep = |bounds: &[usize]| {
        pieces.extend(bounds.windows(2).map(|piece| &text[piece[0]..piece[1]]));
        Ok(())
    };
    grammar.split(simd, text, &mut [0; GROUP + 1], keep).unwrap();
    pieces
}

fn pieces_one_by_one(grammar: Grammar, mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let end = with_rules!(grammar, rules => rules.first_end(text));
        pieces.push(&text[..end]);
        text = &text[end..];
    }
    pieces
}

#[test]
fn grammars_split_as_their_regexes_do() {
    for grammar in GRAMMARS {
        let regexes = regexes(grammar);
        for text in texts() {
            let right = pieces_by_regexes(&regexes, &text);
            assert_eq!(pieces_one_by_one(grammar, &text), right, "{grammar:?}, one by one");
            assert_eq!(pieces(Portable, grammar, &text), right, "{grammar:?}, portable");
            assert_eq!(with_best_simd!(simd => pieces(simd, grammar, &text)), right, "{grammar:?}");
            #[cfg(target_arch = "x86_64")]
            if let Some(simd) = crate::simd::avx2::Avx2::detect() {
                assert_eq!(pieces(simd, grammar, &text), right, "{grammar:?}, AVX2");
            }
        }
    }
}

#[test]
fn an_allowed_cut_changes_no_piece() {
    for grammar in GRAMMARS {
        let mut cuts = 0;
        for text in texts() {
            let (mut apart, mut start) = (Vec::new(), 0);
            for (before, (at, after)) in text.chars().zip(text.char_indices().skip(1)) {
                if grammar.can_cut(before, after) {
                    apart.extend(pieces(Portable, grammar, &text[start..at]));
                    (start, cuts) = (at, cuts + 1);
                }
            }
            apart.extend(pieces(Portable, grammar, &text[start..]));
            assert_eq!(apart, pieces(Portable, grammar, &text), "{grammar:?}");
        }
        assert!(cuts > 0);
    }
}
