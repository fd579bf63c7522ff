//! The objects of a file, and the names that lead to them.
//!
//! Links may give an object many names, and may form circles. So each group is listed once, by its
//! shortest path, while a dataset is listed under every link to it in those groups.

use std::collections::HashMap;

use super::attribute::attributes;
use super::dataset::{is_dataset, required};
use super::dataspace::Dataspace;
use super::dimensions::{Axes, NOT_A_COORDINATE, is_of_netcdf, link_axes};
use super::file::Reader;
use super::global_heap::GlobalHeap;
use super::header::{Header, Kind};
use super::links::{Link, Target, is_group, links};
use crate::error::{Error, ErrorKind, Result, ensure, fault};
use crate::format::listing::check_count;
use crate::format::room::Payer;

/// The library follows no more soft links in one path.
const MAX_SOFT_LINKS: usize = 16;
const MAX_SOFT_BYTES: usize = 4096;
/// What a link and its object take in the tree, beside their text.
const ENTRY_BYTES: usize = 256;
/// The limit on all paths together.
const MAX_PATH_BYTES: usize = 64 << 20;

pub(super) struct Tree {
    /// The root comes first, and each group before its members.
    objects: Vec<Object>,
    by_address: HashMap<u64, usize>,
    pub(super) is_netcdf: bool,
}

pub(super) struct Object {
    pub(super) address: u64,
    pub(super) path: String,
    pub(super) body: Body,
}

pub(super) enum Body {
    /// Sorted by name.
    Group(Vec<Link>),
    Dataset(Axes),
    NamedType,
    /// It is refused only if it is needed.
    Unreadable(ErrorKind, String),
}

/// The soft links that have been followed for one path, and the length of their text.
#[derive(Default)]
struct Trail {
    links: usize,
    bytes: usize,
}

fn join(group: &str, name: &str) -> String {
    if group.is_empty() { name.to_owned() } else { format!("{group}/{name}") }
}

fn as_created(links: &[Link]) -> Vec<&Link> {
    let mut links = Vec::from_iter(links);
    links.sort_by_key(|link| link.order);
    links
}

impl Tree {
    pub(super) fn read(reader: &Reader, payer: Payer<'_>) -> Result<Self> {
        let (mut heap, mut is_netcdf, root) = (GlobalHeap::default(), false, reader.file.root);
        let mut attribute_bytes = 0;
        let mut read = |address: u64| -> Result<Body> {
            let header = Header::read(reader, address)?;
            let attributes = attributes(reader, &header);
            // Damage to a group's attributes is reported when they are needed.
            let readable = attributes.as_deref().unwrap_or_default();
            let sizes = readable.iter().map(|attribute| attribute.bytes(reader));
            attribute_bytes = sizes.fold(attribute_bytes, usize::saturating_add);
            is_netcdf |=
                readable.iter().any(is_of_netcdf) && (address == root || !is_group(&header));
            if is_group(&header) {
                return links(reader, &header).map(Body::Group);
            } else if !is_dataset(&header) {
                ensure!(header.has(Kind::Datatype), Format, "it is no group, dataset or type");
                return Ok(Body::NamedType);
            }
            let space = Dataspace::parse(required(reader, &header, Kind::Dataspace)?)?;
            let axes = Axes::read((reader, &mut heap), &space, &attributes?)?;
            is_netcdf |= axes.is_bare;
            Ok(Body::Dataset(axes))
        };
        let mut objects =
            vec![Object { address: root, path: String::new(), body: Body::NamedType }];
        let mut by_address = HashMap::from([(root, 0)]);
        let (mut next, mut names, mut path_bytes) = (0, 0, 0);
        while let Some(object) = objects.get(next) {
            let body = match read(object.address) {
                Err(error) if next == 0 => return Err(error.within("the root group")),
                Err(error) if error.kind() == ErrorKind::Io => return Err(error),
                Err(error) => Body::Unreadable(error.kind(), error.message().to_owned()),
                Ok(body) => body,
            };
            match &body {
                Body::Group(links) => {
                    let path = object.path.clone();
                    let bytes: usize = links.iter().map(|link| path.len() + 1 + link.bytes()).sum();
                    (names, path_bytes) = (names + links.len(), path_bytes + bytes);
                    check_count(names)?;
                    ensure!(
                        path_bytes <= MAX_PATH_BYTES,
                        Limit,
                        "its paths are longer than the limit of {MAX_PATH_BYTES} bytes in all"
                    );
                    payer.pay_for_list(links.len() * ENTRY_BYTES + 4 * bytes)?;
                    for link in as_created(links) {
                        let Target::Object(address) = link.target else { continue };
                        if *by_address.entry(address).or_insert(objects.len()) == objects.len() {
                            let path = join(&path, &link.name);
                            objects.push(Object { address, path, body: Body::NamedType });
                        }
                    }
                }
                _ if next == 0 => return Err(fault!(Format, "its root is no group")),
                Body::Dataset(axes) => payer.pay_for_list(axes.bytes())?,
                _ => {}
            }
            objects[next].body = body;
            next += 1;
        }
        payer.pay_for_arrays(names, attribute_bytes)?;
        let datasets = objects.iter_mut().filter_map(|Object { address, path, body }| match body {
            Body::Dataset(axes) => Some((*address, path.rsplit('/').next()?, axes)),
            _ => None,
        });
        link_axes(&mut Vec::from_iter(datasets), is_netcdf);
        Ok(Self { objects, by_address, is_netcdf })
    }

    pub(super) fn at(&self, address: u64) -> Option<&Object> {
        self.by_address.get(&address).map(|&nth| &self.objects[nth])
    }

    pub(super) fn groups(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(|object| matches!(object.body, Body::Group(_)))
    }

    /// Those of the datasets, and of whatever may be one but cannot be read.
    pub(super) fn array_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for group in &self.objects {
            let Body::Group(links) = &group.body else { continue };
            for link in as_created(links) {
                let found = self.follow(group, link, &mut Trail::default());
                if found.map_or(true, |found| found.is_some_and(|it| it.axes().is_some())) {
                    let renamed =
                        link.name.strip_prefix(NOT_A_COORDINATE).filter(|_| self.is_netcdf);
                    names.push(join(&group.path, renamed.unwrap_or(&link.name)));
                }
            }
        }
        names
    }

    /// The dataset of this name, if there is one.
    pub(super) fn dataset(&self, name: &str) -> Result<Option<(u64, &Axes)>> {
        let (group, last) = name.rsplit_once('/').unwrap_or(("", name));
        let renamed = self.is_netcdf.then(|| format!("{group}/{NOT_A_COORDINATE}{last}"));
        for path in renamed.as_deref().into_iter().chain([name]) {
            if let Some(object) = self.find(&self.objects[0], path, &mut Trail::default())? {
                return Ok(object.axes().map(|axes| (object.address, axes)));
            }
        }
        Ok(None)
    }

    fn find<'a>(
        &'a self,
        group: &'a Object,
        path: &str,
        trail: &mut Trail,
    ) -> Result<Option<&'a Object>> {
        let mut object = if path.starts_with('/') { &self.objects[0] } else { group };
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            let Body::Group(links) = &object.body else { return Ok(None) };
            let Ok(nth) = links.binary_search_by(|link| (*link.name).cmp(name)) else {
                return Ok(None);
            };
            let Some(member) = self.follow(object, &links[nth], trail)? else {
                return Ok(None);
            };
            object = member;
        }
        Ok(Some(object))
    }

    /// `None` for a soft link that leads nowhere.
    fn follow<'a>(
        &'a self,
        group: &'a Object,
        link: &Link,
        trail: &mut Trail,
    ) -> Result<Option<&'a Object>> {
        match &link.target {
            Target::Object(address) => match self.at(*address) {
                Some(Object { body: Body::Unreadable(kind, cause), .. }) => {
                    Err(Error::new(*kind, cause.clone()))
                }
                object => Ok(object),
            },
            Target::Path(_) if trail.links == MAX_SOFT_LINKS => Ok(None),
            Target::Path(path) => {
                const MAX: usize = MAX_SOFT_BYTES;
                *trail = Trail { links: trail.links + 1, bytes: trail.bytes + path.len() };
                ensure!(trail.bytes <= MAX, Limit, "its soft links pass the limit of {MAX} bytes");
                self.find(group, path, trail)
            }
            Target::Elsewhere(what) => Err(fault!(Format, "{what} is not supported")),
        }
    }
}

impl Object {
    /// Its axes, if it is an array.
    fn axes(&self) -> Option<&Axes> {
        if let Body::Dataset(axes) = &self.body {
            Some(axes).filter(|it| !it.is_bare)
        } else {
            None
        }
    }
}
