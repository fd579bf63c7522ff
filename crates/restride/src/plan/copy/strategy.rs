//! Which mover suits a tile. Each kind says whether it applies and what it costs, and the cheapest
//! wins.

use super::candidate::{Among, Built, Candidate, Request};
use super::{fill, shuffle, transpose, units};
use crate::error::Result;
use crate::kernel::{Mover, Side, Tables};
use crate::plan::family::Kernel;

/// The cheapest mover and its cost, if any costs less than `limit`. Some mover always applies,
/// unless the request is for one that streams.
pub(super) fn cheapest(
    request: Request<'_>,
    limit: f32,
    tables: &mut Tables,
) -> Result<Option<(Mover, f32)>> {
    let any = Some(request).filter(|_| request.among != Among::LineShuffles);
    let (units, fill) = (any.and_then(units::candidate), any.and_then(fill::candidate));
    let transpose = (request.among == Among::All).then(|| transpose::candidate(request)).flatten();
    let costs = [
        units.as_ref().map(Candidate::cost),
        fill.as_ref().map(Candidate::cost),
        transpose.as_ref().map(Candidate::cost),
    ];
    let to_beat = costs.into_iter().flatten().filter(|_| request.machine.forced.is_none());
    let shuffle = shuffle::candidate(request, to_beat.fold(f32::INFINITY, f32::min));
    let candidates: [(Kernel, Option<&dyn Candidate>); 4] = [
        (Kernel::Gather, units.as_ref().map(|it| it as _)),
        (Kernel::Fill, fill.as_ref().map(|it| it as _)),
        (Kernel::Transpose, transpose.as_ref().map(|it| it as _)),
        (Kernel::Shuffle, shuffle.as_ref().map(|it| it as _)),
    ];
    let forced = request.machine.forced.and_then(|(kernel, _)| kernel);
    let costed = candidates.into_iter().filter_map(|(kernel, candidate)| {
        Some((if forced == Some(kernel) { 0.0 } else { candidate?.cost() }, candidate?))
    });
    let cheapest = costed.min_by(|one, other| one.0.total_cmp(&other.0));
    let Some((cost, candidate)) = cheapest.filter(|&(cost, _)| cost < limit) else {
        return Ok(None);
    };

    let firsts = (tables.sources.len(), tables.destinations.len());
    let Built { register, method, repeats } = candidate.build(request, tables)?;
    let sources = tables.append(Side::Source, &repeats, 0)?;
    let destinations = tables.append(Side::Destination, &repeats, 0)?;
    let mover = Mover {
        register,
        method,
        streams: request.streams,
        repeats: sources.len(),
        sources: firsts.0..sources.end,
        destinations: firsts.1..destinations.end,
    };
    Ok(Some((mover, cost)))
}
