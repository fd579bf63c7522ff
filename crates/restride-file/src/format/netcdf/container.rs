//! A classic netCDF file as named arrays.

use std::collections::HashMap;

use restride::{Layout, Order};

use super::header::{Header, Parser, Variable};
use crate::description::Description;
use crate::error::{Result, ensure};
use crate::format::array::{Array, Container, Data, Notes, Outline};
use crate::format::attributes::take_marker;
use crate::format::room::{Payer, Room};
use crate::format_name::Format;
use crate::io::Region;
use crate::text::quote;

pub(in crate::format) struct Netcdf {
    region: Region,
    length: u64,
    room: Room,
    header: Header,
    by_name: HashMap<String, usize>,
    records: u64,
    record_bytes: u64,
}

/// The bytes that a variable has in each record, if it has the unlimited dimension.
fn bytes_in_record(header: &Header, variable: &Variable) -> Option<u64> {
    let mut sizes = variable.dimensions.iter().map(|&number| header.dimensions[number].1);
    (sizes.next()? == 0).then(|| sizes.fold(variable.scalar.size as u64, u64::saturating_mul))
}

impl Netcdf {
    pub(in crate::format) fn open(
        (region, length): (Region, u64),
        room: Room,
        payer: Payer<'_>,
    ) -> Result<Self> {
        let header = Header::read((&region, length), room, payer)?;
        let mut by_name = HashMap::new();
        for (nth, Variable { name, .. }) in header.variables.iter().enumerate() {
            let is_new = by_name.insert(name.clone(), nth).is_none();
            ensure!(is_new, Format, "the header has the variable {} twice", quote(name));
        }
        let part =
            |variable: &Variable| Some((variable.start, bytes_in_record(&header, variable)?));
        let parts = Vec::from_iter(header.variables.iter().filter_map(part));
        let padded = |bytes: u64| bytes.checked_next_multiple_of(4).unwrap_or(u64::MAX);
        let record_bytes = match parts[..] {
            // Only a variable that has the records to itself is not padded.
            [(_, bytes)] => bytes,
            _ => parts.iter().map(|part| padded(part.1)).fold(0, u64::saturating_add),
        };
        let first = parts.iter().map(|part| part.0).min().unwrap_or(length);
        let records = header.records.unwrap_or(length.saturating_sub(first) / record_bytes.max(1));
        Ok(Self { region, length, room, header, by_name, records, record_bytes })
    }

    fn attributes(&self, position: u64) -> Result<Option<String>> {
        Parser::new((&self.region, self.length), self.header.version, position, self.room)?
            .attributes()
    }

    fn variable(&self, name: &str) -> Option<&Variable> {
        let nth = self.by_name.get(name).or_else(|| self.by_name.get(name.strip_prefix('/')?))?;
        Some(&self.header.variables[*nth])
    }

    fn outline_of(&self, variable: &Variable) -> Result<Outline> {
        let axis = |&number: &usize| {
            let (name, size) = &self.header.dimensions[number];
            let size = if *size == 0 { self.records } else { *size };
            (usize::try_from(size).unwrap_or(usize::MAX), Some(name.clone()))
        };
        let (shape, names) = variable.dimensions.iter().map(axis).unzip();
        let attributes = self.attributes(variable.attributes)?;
        Ok(Outline { shape, dimension_names: Some(names), attributes })
    }

    fn array_of(&self, variable: &Variable) -> Result<Array> {
        let Outline { shape, dimension_names, mut attributes } = self.outline_of(variable)?;
        let mut description = Description::new(
            Format::Netcdf,
            variable.scalar.into(),
            &shape,
            Order::C,
            variable.start,
        )?;
        description.name = Some(variable.name.clone());
        let part = bytes_in_record(&self.header, variable);
        let gap = part.map_or(0, |part| self.record_bytes - part);
        let gaps = gap.saturating_mul(self.records.saturating_sub(1));
        let (end, length) = (description.end().saturating_add(gaps), self.length);
        ensure!(
            end <= length || description.data_bytes() == 0,
            Format,
            "the file is truncated: its items reach byte {end}, but there are {length}"
        );
        let region = self.region.at(variable.start);
        let data = if gaps == 0 {
            Data::Flat(region)
        } else {
            let mut steps = description.layout().in_bytes(variable.scalar.size)?.steps().to_vec();
            steps[0] = self.record_bytes as isize;
            // Whoever would read it from its offset must know that it is not one run.
            description.codecs = vec!["interleaved".to_owned()];
            description.stored_bytes = Some(description.data_bytes());
            Data::Strided(region, Layout::new(shape, steps, 0)?)
        };
        let missing = take_marker(&mut attributes, description.item_type())?;
        let fill = missing.clone();
        let mut array = Array::new(description, data);
        array.notes = Notes { attributes, fill, missing, dimension_names, ..Notes::default() };
        Ok(array)
    }
}

impl Container for Netcdf {
    fn names(&self) -> Result<Vec<String>> {
        Ok(self.header.variables.iter().map(|variable| variable.name.clone()).collect())
    }

    fn array(&self, name: &str) -> Result<Option<Array>> {
        self.variable(name).map(|variable| self.array_of(variable)).transpose()
    }

    fn outline(&self, name: &str) -> Result<Option<Outline>> {
        self.variable(name).map(|variable| self.outline_of(variable)).transpose()
    }

    fn groups(&self) -> Result<Vec<(String, Option<String>)>> {
        let attributes = self.attributes(self.header.attributes);
        Ok(vec![(String::new(), attributes.map_err(|error| error.in_file(&self.region.path))?)])
    }
}
