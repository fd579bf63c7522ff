//! Chains of operations that must agree. The normal form is unique, so their layouts are equal.

use restride::{Layout, NestedLayout, Result, Slice};

use crate::dice::Dice;
use crate::seeded::check;

/// Tries a law on a layout, one of its axes and that axis's size.
fn holds(law: impl Fn(&mut Dice, &Layout, usize, usize) -> Result<()>) {
    check(500, |dice| {
        let shape = [dice.shape(), vec![dice.size(12)]].concat();
        let shape = dice.shuffled(shape);
        let (layout, axis) = (dice.layout_of(&shape), dice.below(shape.len()));
        law(dice, &layout, axis, shape[axis]).unwrap();
    });
}

fn on_axis(axis: usize, slice: Slice) -> Vec<Slice> {
    [vec![Slice::every(1); axis], vec![slice]].concat()
}

#[test]
fn operations_are_undone_by_their_inverses() {
    holds(|dice, layout, axis, _| {
        let rank = layout.rank();
        assert_eq!(&layout.flip(axis)?.flip(axis)?, layout);
        assert_eq!(&layout.transpose().transpose(), layout);
        assert_eq!(&layout.insert_axis(axis)?.remove_axis(axis)?, layout);
        let copies = layout.insert_axis(axis)?.replicate(axis, 3)?;
        assert_eq!(&copies.select([axis], [dice.below(3)])?, layout);

        let axes = dice.shuffled((0..rank).collect());
        let mut inverse = Vec::from_iter(0..rank);
        inverse.sort_by_key(|&place| axes[place]);
        assert_eq!(&layout.permute(axes)?.permute(inverse)?, layout);
        Ok(())
    });
}

#[test]
fn two_operations_of_a_kind_are_one() {
    holds(|dice, layout, axis, size| {
        let (a, b) = (dice.within(1..=4), dice.within(1..=4));
        assert_eq!(layout.subsample(axis, a)?.subsample(axis, b), layout.subsample(axis, a * b));

        let skip = dice.below(size + 1);
        let more = dice.below(size - skip + 1);
        let keep = dice.below(size - skip - more + 1);
        let twice = layout.crop(axis, skip, size - skip)?.crop(axis, more, keep);
        assert_eq!(twice, layout.crop(axis, skip + more, keep));

        let rank = layout.rank();
        let [first, second] = [(); 2].map(|()| dice.shuffled((0..rank).collect()));
        let both = Vec::from_iter(second.iter().map(|&place| first[place]));
        assert_eq!(layout.permute(first)?.permute(second), layout.permute(both));

        let [first, second] = [(); 2].map(|()| dice.list(rank, |dice| dice.size(3)));
        let both = Vec::from_iter(first.iter().zip(&second).map(|(a, b)| a * b));
        assert_eq!(layout.tile(&first)?.tile(&second), layout.tile(&both));
        assert_eq!(layout.stretch(&first)?.stretch(&second), layout.stretch(&both));
        Ok(())
    });
}

#[test]
fn replications_commute_with_each_other_and_with_a_flip() {
    holds(|dice, layout, axis, _| {
        let [counts, factors] = [(); 2].map(|()| dice.list(layout.rank(), |dice| dice.size(3)));
        let (tiled, stretched) = (layout.tile(&counts)?, layout.stretch(&factors)?);
        assert_eq!(tiled.stretch(&factors), stretched.tile(&counts));
        assert_eq!(tiled.flip(axis), layout.flip(axis)?.tile(&counts));
        assert_eq!(stretched.flip(axis), layout.flip(axis)?.stretch(&factors));
        Ok(())
    });
}

#[test]
fn different_operations_say_the_same() {
    holds(|dice, layout, axis, size| {
        let (rank, length) = (layout.rank(), dice.divisor(size));
        assert_eq!(layout.flip(axis), layout.slice(on_axis(axis, Slice::every(-1))));
        assert_eq!(layout.subsample(axis, 3), layout.slice(on_axis(axis, Slice::every(3))));
        assert_eq!(layout.flip_indices(0, rank - 1)?, layout.transpose());
        if layout.is_empty() {
            return Ok(());
        }

        let pieces = layout.insert_axis(rank)?.chop(axis, length, rank)?;
        assert_eq!(pieces.swap_indices(axis, rank, 1), layout.windows(axis, length, length));
        let band = layout.insert_axis(rank)?.replicate(rank, length)?.diagonal(rank, axis);
        assert_eq!(band, layout.windows(axis, length, 1));

        let enlarged = layout.stretch(dice.list(rank, |dice| dice.within(1..=3)))?;
        assert_eq!(layout.rebin(enlarged.shape())?, enlarged);
        assert_eq!(enlarged.rebin(layout.shape()), NestedLayout::new(layout));
        Ok(())
    });
}
