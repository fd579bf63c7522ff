//! The pattern that undoes another.

use super::sizes::Fit;
use super::{Group, Pattern, Term};
use crate::error::{ErrorKind, Result};
use crate::layout::check_shape;

/// Writes one side of the inverse. New factors, all of size 1, are left out.
fn write_side(fit: &Fit<'_>, groups: &[Group], ellipsis: &[&str]) -> String {
    let write_group = |group: &Group| {
        let mut words = Vec::new();
        for &term in &group.terms {
            match term {
                Term::Factor(factor) if factor >= fit.syntax.old_factors => {}
                Term::Factor(factor) => words.push(fit.syntax.name(factor)),
                Term::Ellipsis => words.extend(ellipsis),
            }
        }
        match words.len() {
            count if count == 1 || group.is_bare_ellipsis => words.join(" "),
            0 => "1".to_owned(),
            _ => format!("({})", words.join(" ")),
        }
    };
    let axes: Vec<String> =
        groups.iter().map(write_group).filter(|text| !text.is_empty()).collect();
    axes.join(" ")
}

impl Pattern {
    /// The pattern that turns this one's result for `input_shape` back into its input.
    ///
    /// It keeps this pattern's sizes, and gains those of the axes that it must split. Other axes
    /// stay free, so it also fits a batch of another size. A merged `...` becomes named axes. A
    /// pattern that repeats items has no inverse.
    ///
    /// ```
    /// let back = restride::Pattern::parse("b h w -> b (w h)")?.inverse([8, 2, 3])?;
    /// assert_eq!(back.to_string(), "b (w h) -> b h w");
    /// assert!(back.sizes().eq([("w", 3), ("h", 2)]));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn inverse(&self, input_shape: impl AsRef<[usize]>) -> Result<Self> {
        check_shape("inverse", input_shape.as_ref())?;
        let fit = Fit::new("inverse", self, input_shape.as_ref())?;
        let syntax = fit.syntax;
        fit.output()?;
        if let Some(new) = (syntax.old_factors..fit.sizes.len()).find(|&new| fit.sizes[new] != 1) {
            let size = fit.sizes[new];
            let cause = format!("this new axis has size {size}, so undoing it is a reduction");
            return Err(fit.error(ErrorKind::Pattern, &syntax.factors[new], &cause));
        }

        let merged = || syntax.right.iter().filter(|group| !group.is_bare_ellipsis);
        let spells_out = merged().any(|group| group.terms.contains(&Term::Ellipsis));
        let unused = (0..).map(|nth| format!("d{nth}")).filter(|name| syntax.find(name).is_none());
        let names: Vec<String> = match spells_out {
            true => unused.take(fit.ellipsis.len()).collect(),
            false => vec!["...".to_owned()],
        };
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let (left, right) =
            (write_side(&fit, &syntax.right, &names), write_side(&fit, &syntax.left, &names));
        let mut inverse = Self::of_any_length(format!("{left} -> {right}").trim())?;

        let splits = inverse.syntax.left.iter().filter(|group| group.terms.len() > 1);
        let split: Vec<usize> = splits.flat_map(Group::factors).collect();
        for (factor, size) in inverse.sizes.iter_mut().enumerate() {
            let name = inverse.syntax.name(factor);
            let (given, fitted) = match syntax.find(name) {
                Some(old) => (self.sizes[old], Some(fit.sizes[old])),
                None => {
                    let nth = names.iter().position(|&spelt| spelt == name);
                    (None, nth.map(|nth| fit.input[fit.ellipsis.start + nth]))
                }
            };
            *size = if split.contains(&factor) { fitted } else { given };
        }
        Ok(inverse)
    }
}
