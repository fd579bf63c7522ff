//! A pattern spelled out for one shape, so that another array library can follow it.

use super::sizes::Fit;
use super::{Pattern, Term};
use crate::error::Result;

/// How a pattern splits each axis of its input into factors, and joins those into the result's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recipe {
    /// For each axis of the input, the size of each factor, and whether the shape settled that.
    pub inputs: Vec<Vec<(usize, bool)>>,
    /// For each axis of the result, its factors.
    pub outputs: Vec<Vec<RecipeFactor>>,
}

/// A factor of an axis of a pattern's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecipeFactor {
    /// The input's factor with this number, counted over all its axes.
    Old(usize),
    /// A new axis of this size, along which the items repeat.
    New(usize),
}

impl Pattern {
    pub(crate) fn recipe(&self, shape: &[usize]) -> Result<Recipe> {
        let fit = Fit::new("rearrange", self, shape)?;
        fit.output()?;
        let mut named: Vec<_> = fit.sizes.iter().map(|&size| RecipeFactor::New(size)).collect();
        let (mut inputs, mut unnamed, mut numbers) = (Vec::new(), Vec::new(), 0..);
        let mut next = || RecipeFactor::Old(numbers.next().expect("the range has no end"));
        for group in &self.syntax.left {
            if group.is_bare_ellipsis {
                for &size in &shape[fit.ellipsis.clone()] {
                    inputs.push(vec![(size, true)]);
                    unnamed.push(next());
                }
                continue;
            }
            group.factors().for_each(|factor| named[factor] = next());
            let describe = |factor: usize| (fit.sizes[factor], self.sizes[factor].is_none());
            inputs.push(group.factors().map(describe).collect());
        }
        let mut outputs = Vec::new();
        for group in &self.syntax.right {
            let factors = group.terms.iter().flat_map(|&term| match term {
                Term::Factor(factor) => &named[factor..=factor],
                Term::Ellipsis => &unnamed,
            });
            match group.is_bare_ellipsis {
                true => outputs.extend(factors.map(|&factor| vec![factor])),
                false => outputs.push(factors.copied().collect()),
            }
        }
        Ok(Recipe { inputs, outputs })
    }
}

#[cfg(test)]
mod tests {
    use super::RecipeFactor::{New, Old};
    use super::*;

    #[test]
    fn it_names_the_factors_of_both_sides() {
        let pattern = Pattern::parse("(h p) ... 1 c -> (c 2 h) ... p").unwrap();
        let recipe = pattern.with_size("p", 3).unwrap().recipe(&[6, 4, 5, 1, 7]).unwrap();
        let inputs = [
            vec![(2, true), (3, false)],
            vec![(4, true)],
            vec![(5, true)],
            vec![],
            vec![(7, true)],
        ];
        assert_eq!(recipe.inputs, inputs);
        let outputs = [vec![Old(4), New(2), Old(0)], vec![Old(2)], vec![Old(3)], vec![Old(1)]];
        assert_eq!(recipe.outputs, outputs);
    }
}
