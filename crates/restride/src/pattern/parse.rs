//! From the text of a pattern to its groups and factors.

use super::{Group, PerFactor, Place, Syntax, Term};
use crate::error::{Error, ErrorKind, Result};
use crate::layout::MAX_RANK;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Left,
    Right,
}

struct Parser {
    syntax: Syntax,
    sizes: PerFactor<Option<usize>>,
    /// The terms met so far on the side being read, and where.
    seen: Vec<(Term, Place)>,
}

/// The syntax of a pattern, and the size of each factor that is a number.
pub(super) fn parse(text: &str) -> Result<(Syntax, PerFactor<Option<usize>>)> {
    let syntax =
        Syntax { text: text.into(), factors: vec![], old_factors: 0, left: vec![], right: vec![] };
    let mut parser = Parser { syntax, sizes: PerFactor::new(), seen: Vec::new() };
    let mut arrows = text.match_indices("->").map(|(start, _)| start..start + 2);
    let Some(arrow) = arrows.next() else {
        let cause = "there is no `->` between the axes before and the axes after";
        return Err(parser.error(&(0..text.len()), cause));
    };
    if let Some(second) = arrows.next() {
        return Err(parser.error(&second, "there can only be one `->`"));
    }

    parser.syntax.left = parser.side(text, 0..arrow.start, Side::Left)?;
    parser.syntax.old_factors = parser.syntax.factors.len();
    let on_the_left = std::mem::take(&mut parser.seen);
    parser.syntax.right = parser.side(text, arrow.end..text.len(), Side::Right)?;

    let place_in = |terms: &[(Term, Place)], wanted: Term| {
        terms.iter().find(|(term, _)| *term == wanted).map(|(_, place)| place.clone())
    };
    if let Some(place) = place_in(&parser.seen, Term::Ellipsis)
        && place_in(&on_the_left, Term::Ellipsis).is_none()
    {
        return Err(parser.error(&place, "`...` is on the right but not on the left"));
    }
    match on_the_left.iter().find(|(term, _)| place_in(&parser.seen, *term).is_none()) {
        Some((_, place)) => {
            let dropped = &text[place.clone()];
            let mut cause = format!(
                "`{dropped}` is missing on the right, and dropping it is a reduction, which \
                 patterns do not do"
            );
            // `hwc->chw` is how einsum would have it.
            if on_the_left.len() == 1
                && dropped.len() > 1
                && dropped.bytes().all(|byte| byte.is_ascii_alphabetic())
            {
                cause.push_str("; if each letter is an axis, put spaces between them");
            }
            Err(parser.error(place, &cause))
        }
        None => Ok((parser.syntax, parser.sizes)),
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '.' | '…')
}

/// Each word of `text[place]`, and each other character that is no space.
fn tokens(text: &str, place: Place) -> impl Iterator<Item = Place> {
    let mut rest = &text[place.clone()];
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let first = rest.chars().next()?;
        let word_len = rest.len() - rest.trim_start_matches(is_in_word).len();
        let (start, len) = (place.end - rest.len(), word_len.max(first.len_utf8()));
        rest = &rest[len..];
        Some(start..start + len)
    })
}

impl Parser {
    fn error(&self, place: &Place, cause: &str) -> Error {
        self.syntax.error("pattern", ErrorKind::Pattern, place, cause)
    }

    fn side(&mut self, text: &str, whole: Place, side: Side) -> Result<Vec<Group>> {
        let mut groups = Vec::new();
        let mut open: Option<Group> = None;
        for place in tokens(text, whole) {
            match (&text[place.clone()], &mut open) {
                ("(", None) => open = Some(Group { place, terms: vec![], is_bare_ellipsis: false }),
                ("(", Some(_)) => return Err(self.error(&place, "groups cannot be nested")),
                (")", None) => return Err(self.error(&place, "this `)` closes no group")),
                (")", Some(group)) => {
                    group.place.end = place.end;
                    groups.extend(open.take());
                }
                (word, Some(group)) => {
                    let term = self.term(word, &place, side)?;
                    if term == Some(Term::Ellipsis) && side == Side::Left {
                        return Err(self.error(&place, "`...` cannot be in a group on the left"));
                    }
                    group.terms.extend(term);
                }
                (word, None) => {
                    let terms = Vec::from_iter(self.term(word, &place, side)?);
                    groups.push(Group {
                        place,
                        is_bare_ellipsis: terms == [Term::Ellipsis],
                        terms,
                    });
                }
            }
        }
        if let Some(group) = open {
            return Err(self.error(&group.place, "this `(` is never closed"));
        }
        if let Some(group) = groups.iter().filter(|group| !group.is_bare_ellipsis).nth(MAX_RANK) {
            let cause = format!("one side has more axes than the limit of {MAX_RANK}");
            return Err(self.syntax.error("pattern", ErrorKind::Rank, &group.place, &cause));
        }
        Ok(groups)
    }

    /// The term that a word stands for. A 1 is none, since it changes no product.
    fn term(&mut self, word: &str, place: &Place, side: Side) -> Result<Option<Term>> {
        let term = if matches!(word, "..." | "…") {
            Term::Ellipsis
        } else if word.bytes().all(|byte| byte.is_ascii_digit()) {
            match word.parse::<isize>() {
                Ok(0) => return Err(self.error(place, "a number must be at least 1")),
                Ok(1) => return Ok(None),
                Ok(_) if side == Side::Left => {
                    let cause = format!(
                        "a number on the left is dropped, which is a reduction; to keep this \
                         axis, name it and give it size {word}"
                    );
                    return Err(self.error(place, &cause));
                }
                Ok(size) => self.new_factor(place, Some(size as usize)),
                Err(_) => {
                    let cause = format!("size {word} overflows the limit of {}", isize::MAX);
                    return Err(self.syntax.error("pattern", ErrorKind::Overflow, place, &cause));
                }
            }
        } else {
            self.check_name(word, place)?;
            self.syntax.find(word).map_or_else(|| self.new_factor(place, None), Term::Factor)
        };
        if self.seen.iter().any(|(earlier, _)| *earlier == term) {
            return Err(self.error(place, &format!("`{word}` is on one side twice")));
        }
        self.seen.push((term, place.clone()));
        Ok(Some(term))
    }

    fn check_name(&self, word: &str, place: &Place) -> Result<()> {
        let cause = if !word.starts_with(is_in_word) {
            format!("{word:?} has no meaning in a pattern")
        } else if word.contains(['.', '…']) {
            format!("`{word}` has dots, which can only be a `...` that stands apart")
        } else if !word.starts_with(char::is_alphabetic) || word.ends_with('_') {
            format!("`{word}` is no name: a name starts with a letter and does not end with `_`")
        } else {
            return Ok(());
        };
        Err(self.error(place, &cause))
    }

    fn new_factor(&mut self, place: &Place, size: Option<usize>) -> Term {
        self.syntax.factors.push(place.clone());
        self.sizes.push(size);
        Term::Factor(self.sizes.len() - 1)
    }
}
