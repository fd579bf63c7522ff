//! An HDF5 or netCDF-4 file as named arrays.

use super::attribute::{Writer, attributes};
use super::dataset::Dataset;
use super::dimensions::{Axes, is_internal};
use super::file::{File, Reader};
use super::global_heap::GlobalHeap;
use super::header::Header;
use super::tree::Tree;
use crate::error::Result;
use crate::format::array::{Array, Container, Outline};
use crate::format::attributes::AttributeText;
use crate::format::room::{Payer, Room};
use crate::format_name::Format;
use crate::io::Region;
use crate::text::quote;

pub(in crate::format) struct Hdf5 {
    file: File,
    tree: Tree,
}

impl Hdf5 {
    pub(in crate::format) fn open(
        (region, length): (Region, u64),
        superblock: u64,
        room: Room,
        payer: Payer<'_>,
    ) -> Result<Self> {
        let file = File::open(region, length, superblock, room)?;
        Ok(Self { tree: Tree::read(&file.reader()?, payer)?, file })
    }

    pub(in crate::format) fn format(&self) -> Format {
        if self.tree.is_netcdf { Format::Netcdf } else { Format::Hdf5 }
    }

    fn attributes(
        &self,
        reader: &Reader,
        header: &Header,
        is_scale: bool,
    ) -> Result<Option<String>> {
        let mut writer = Writer {
            reader,
            heap: GlobalHeap::default(),
            text: AttributeText::new(self.file.room),
            path_of: &|address| self.tree.at(address).map(|object| &*object.path),
            is_netcdf: self.tree.is_netcdf,
        };
        let all = attributes(reader, header)?;
        all.iter().filter(|it| !is_internal(it, is_scale)).try_for_each(|it| writer.add(it))?;
        Ok(writer.text.finish())
    }

    /// Calls `use_it` with the dataset of this name, if there is one.
    fn with_dataset<T>(
        &self,
        name: &str,
        use_it: impl FnOnce(Dataset<'_>, Outline) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some((address, Axes { axes, is_scale, .. })) = self.tree.dataset(name)? else {
            return Ok(None);
        };
        let reader = self.file.reader()?;
        let header = Header::read(&reader, address)?;
        let dataset = Dataset::read(&reader, &header)?;
        let inner = dataset.inner.iter().map(|&size| (size, None));
        let (shape, names): (_, Vec<_>) =
            axes.iter().map(|axis| (axis.size, axis.name.clone())).chain(inner).unzip();
        // A scalar of netCDF has all its names, and xarray needs to be told so.
        let has_names =
            names.iter().any(Option::is_some) || names.is_empty() && self.tree.is_netcdf;
        let attributes = self.attributes(&reader, &header, *is_scale)?;
        let outline = Outline { shape, dimension_names: has_names.then_some(names), attributes };
        use_it(dataset, outline).map(Some)
    }
}

impl Container for Hdf5 {
    fn names(&self) -> Result<Vec<String>> {
        Ok(self.tree.array_names())
    }

    fn array(&self, name: &str) -> Result<Option<Array>> {
        let name = name.trim_matches('/');
        self.with_dataset(name, |dataset, outline| {
            let mut array = dataset.array(name, self.format(), outline)?;
            array.description.name = Some(name.to_owned());
            Ok(array)
        })
    }

    fn outline(&self, name: &str) -> Result<Option<Outline>> {
        self.with_dataset(name.trim_matches('/'), |_, outline| Ok(outline))
    }

    fn groups(&self) -> Result<Vec<(String, Option<String>)>> {
        let (reader, mut groups, mut bytes) = (self.file.reader()?, Vec::new(), 0);
        for group in self.tree.groups() {
            let header = Header::read(&reader, group.address);
            let attributes = header.and_then(|header| self.attributes(&reader, &header, false));
            let attributes = attributes.map_err(|error| {
                let error =
                    error.within(format_args!("group {}", quote(&format!("/{}", group.path))));
                error.in_file(&self.file.region.path)
            })?;
            bytes += attributes.as_ref().map_or(0, String::len);
            self.file.room.check_metadata(bytes, "the attributes of its groups")?;
            groups.push((group.path.clone(), attributes));
        }
        Ok(groups)
    }
}
