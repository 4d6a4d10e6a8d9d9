//! Finds the paths that a Rust source file names, in `use` trees and in code.

/// One path as it is written, such as `super::keys::Key`.
pub struct Mention {
    pub segments: Vec<String>,
    /// The inline `mod` blocks around it, outermost first.
    pub inline_modules: Vec<String>,
    /// The name that a `use` gives it.
    pub imported_as: Option<String>,
    pub is_reexport: bool,
    pub is_in_test: bool,
}

#[derive(Default)]
pub struct SourceFile {
    pub mentions: Vec<Mention>,
    /// The modules that it declares under `#[cfg(test)]`.
    pub test_modules: Vec<String>,
}

struct InlineModule {
    name: String,
    end: usize,
}

impl SourceFile {
    pub fn parse(source: &str) -> Self {
        let tokens = tokenize(source);
        let mut file = Self::default();
        let mut inline_modules: Vec<InlineModule> = Vec::new();
        let mut test_end = 0;
        let mut at = 0;
        while at < tokens.len() {
            inline_modules.retain(|module| at < module.end);
            let is_in_test = at < test_end;
            let before = &tokens[..at];
            match tokens[at..] {
                ["#", "[", "cfg", "(", "test", ")", "]", ..] if !is_in_test => {
                    test_end = end_of_item(&tokens, at);
                }
                ["mod", name, ";", ..] if is_in_test => file.test_modules.push(name.to_owned()),
                ["mod", name, "{", ..] => inline_modules.push(InlineModule {
                    name: name.to_owned(),
                    end: end_of_item(&tokens, at),
                }),
                // `pub(in path)` limits who sees an item, and imports nothing.
                ["(", "in", ..] => at += tokens[at..].iter().position(|&token| token == ")").unwrap(),
                [first, next, ..] if first == "use" || (is_word(first) && next == "::") => {
                    let is_use = first == "use";
                    if is_use {
                        at += 1;
                    }
                    for leaf in read_tree(&tokens, &mut at, Vec::new()) {
                        file.mentions.push(Mention {
                            segments: leaf.segments,
                            inline_modules: inline_modules.iter().map(|module| module.name.clone()).collect(),
                            imported_as: is_use.then_some(leaf.name),
                            is_reexport: is_use && matches!(before, [.., "pub" | ")"]),
                            is_in_test,
                        });
                    }
                    continue;
                }
                _ => {}
            }
            at += 1;
        }
        file
    }
}

struct Leaf {
    segments: Vec<String>,
    name: String,
}

/// Reads a path, or a tree such as `a::{b, c::d as e}`, and moves `at` past it.
fn read_tree(tokens: &[&str], at: &mut usize, mut segments: Vec<String>) -> Vec<Leaf> {
    if tokens[*at] == "::" {
        *at += 1;
    }
    while is_word(tokens[*at]) || tokens[*at] == "*" {
        if tokens[*at] != "self" || segments.is_empty() {
            segments.push(tokens[*at].to_owned());
        }
        *at += 1;
        match tokens[*at..] {
            ["::", "{", ..] => *at += 1,
            ["::", next, ..] if is_word(next) || next == "*" => *at += 1,
            ["as", name, ..] => {
                *at += 2;
                return vec![Leaf {
                    segments,
                    name: name.to_owned(),
                }];
            }
            _ => {
                let name = segments.last().unwrap().clone();
                return vec![Leaf { segments, name }];
            }
        }
    }
    let mut leaves = Vec::new();
    if tokens[*at] == "{" {
        *at += 1;
        while tokens[*at] != "}" {
            leaves.extend(read_tree(tokens, at, segments.clone()));
            if tokens[*at] != "}" {
                *at += 1;
            }
        }
        *at += 1;
    }
    leaves
}

/// The index of the `;` or `}` that ends the item which begins at `start`.
fn end_of_item(tokens: &[&str], start: usize) -> usize {
    let mut depth = 0;
    for (at, &token) in tokens.iter().enumerate().skip(start) {
        match token {
            "{" | "(" | "[" => depth += 1,
            "}" | ")" | "]" => depth -= 1,
            _ => {}
        }
        if depth < 0 || (depth == 0 && matches!(token, ";" | "}")) {
            return at;
        }
    }
    tokens.len()
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn is_word(token: &str) -> bool {
    token.starts_with(is_word_character)
}

/// Splits a source into words, `::` and single signs, without its comments and literal texts.
fn tokenize(mut rest: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = rest.chars().next() {
        if let Some(length) = comment_or_literal(rest) {
            rest = &rest[length..];
            continue;
        }
        let length = if is_word_character(first) {
            rest.find(|next| !is_word_character(next)).unwrap_or(rest.len())
        } else if rest.starts_with("::") {
            2
        } else {
            first.len_utf8()
        };
        if !first.is_whitespace() {
            tokens.push(&rest[..length]);
        }
        rest = &rest[length..];
    }
    tokens
}

/// The length of the comment, string or character that `text` begins with, if it does.
fn comment_or_literal(text: &str) -> Option<usize> {
    let through = |from: usize, end: &str| match text[from..].find(end) {
        Some(found) => from + found + end.len(),
        None => text.len(),
    };
    if text.starts_with("//") {
        return Some(through(2, "\n"));
    }
    if text.starts_with("/*") {
        return Some(through(2, "*/"));
    }
    if let Some(raw) = text.strip_prefix('r').or(text.strip_prefix("br")) {
        let content = raw.trim_start_matches('#').strip_prefix('"')?;
        let hashes = &raw[..raw.len() - content.len() - 1];
        return Some(through(text.len() - content.len(), &format!("\"{hashes}")));
    }
    // A quote that no other closes at once begins a lifetime.
    let is_character =
        text.starts_with("'\\") || (text.starts_with('\'') && text.chars().nth(2) == Some('\''));
    if !is_character && !text.starts_with('"') {
        return None;
    }
    let bytes = text.as_bytes();
    let mut at = 1;
    while bytes[at] != bytes[0] {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    Some(at + 1)
}
