//! Finds the shuffles in which an output need not pick from every input.

use crate::kernel::{Geometry, LANE, LINE, Line, Weave};

/// The weave of a shuffle with these numbers of inputs and outputs. It rewrites the indices to suit.
pub(super) fn weave(indices: &mut [Line], counts: (usize, usize), geometry: Geometry) -> Weave {
    let (Geometry { bytes, group: LANE, .. }, (4, outputs @ (3 | 4))) = (geometry, counts) else {
        return Weave::All;
    };
    // The places in an output that one input fills, each with the byte that it gets.
    let picks = |output: usize, input: usize| {
        let first = (output * 4 + input) * bytes;
        let lane = indices[first / LINE].0[first % LINE..][..LANE].iter().copied();
        lane.enumerate().filter(|&(_, index)| index < 0xC0)
    };
    let mut pairs = (0..outputs).flat_map(|output| (0..4).map(move |input| (output, input)));
    if outputs == 3 {
        let slides = pairs.all(|(output, input)| {
            (output..output + 2).contains(&input) || picks(output, input).count() == 0
        });
        return if slides { Weave::Sliding } else { Weave::All };
    }
    if pairs.clone().any(|(output, input)| picks(output, input).count() != 4) {
        return Weave::All;
    }
    let mut lanes = [[0; LANE]; 8];
    for (output, input) in pairs {
        for (nth, (place, index)) in picks(output, input).enumerate() {
            lanes[input][4 * output + nth] = index;
            lanes[4 + output][place] = (4 * input + nth) as u8;
        }
    }
    for at in 0..lanes.len() * bytes {
        indices[at / LINE].0[at % LINE] = lanes[at / bytes][at % LANE];
    }
    Weave::Square
}
