//! What GDAL notes about a map's bands: the scale, the offset and the unit of each.

use std::collections::BTreeMap;

use quick_xml::events::Event;
use quick_xml::{Reader, escape};

use super::coordinates::little_endian;
use super::directory::{Directory, Tag};
use super::ome_xml::Element;
use crate::error::{Error, Result, fault};
use crate::format::attributes::AttributeText;
use crate::hint::Setting;

const METADATA: Tag = Tag(42112, "GDAL_METADATA");
/// GDAL's name for each factor, CF's, and its value in a band that states none.
const FACTORS: [(&str, &str, f64); 2] =
    [("scale", "scale_factor", 1.0), ("offset", "add_offset", 0.0)];

pub(super) struct Bands {
    count: usize,
    /// By their role and their band. There are none if the XML is malformed.
    items: Option<BTreeMap<(String, usize), String>>,
}

fn items(xml: &str) -> Option<BTreeMap<(String, usize), String>> {
    let (mut reader, mut all) = (Reader::from_str(xml), BTreeMap::new());
    loop {
        match reader.read_event().ok()? {
            Event::Start(start) if start.local_name().into_inner() == "Item" => {
                let (item, first) = (Element::new(&start).ok()?, reader.buffer_position() as usize);
                reader.read_to_end(start.name()).ok()?;
                let text = xml.get(first..reader.buffer_position() as usize)?.rsplit_once('<')?.0;
                if let Some(key) = item.text("role").zip(item.count("sample").ok()?) {
                    let value = escape::unescape(text.trim()).ok()?.into_owned();
                    all.insert((key.0.to_ascii_lowercase(), key.1), value);
                }
            }
            Event::Eof => return Some(all),
            _ => {}
        }
    }
}

impl Bands {
    pub(super) fn read(directory: &Directory<'_>, count: usize) -> Result<Self> {
        let xml = directory.text(METADATA)?;
        let has_roles = xml.contains("role");
        Ok(Self { count, items: if has_roles { items(&xml) } else { Some(BTreeMap::new()) } })
    }

    /// The value that every band has, where `usual` is that of one which states none.
    fn common<T: PartialEq>(
        &self,
        role: &str,
        usual: T,
        parse: fn(&str) -> Option<T>,
    ) -> Option<T> {
        let stated =
            self.items.as_ref()?.range((role.to_owned(), 0)..(role.to_owned(), self.count));
        let mut all = stated.map(|it| parse(it.1)).collect::<Option<Vec<_>>>()?;
        all.extend((all.len() < self.count).then_some(usual));
        all.dedup();
        all.pop().filter(|_| all.is_empty())
    }

    fn factors(&self) -> Option<[f64; 2]> {
        let finite = |text: &str| text.parse().ok().filter(|it: &f64| it.is_finite());
        let [scale, offset] = FACTORS.map(|(role, _, usual)| self.common(role, usual, finite));
        Some([scale?, offset?])
    }

    pub(super) fn write(&self, text: &mut AttributeText) -> Result<()> {
        for (factor, (_, key, usual)) in self.factors().into_iter().flatten().zip(FACTORS) {
            if factor != usual {
                text.key(key)?;
                text.scalar(little_endian('f', 8), &factor.to_le_bytes())?;
            }
        }
        let unit = self.common("unittype", String::new(), |it| Some(it.to_owned()));
        unit.filter(|it| !it.is_empty()).map_or(Ok(()), |it| text.text("units", &it))
    }

    /// An array has only one packing.
    pub(super) fn doubt(&self) -> Option<Error> {
        self.factors().is_none().then(|| {
            fault!(Format, "GDAL's metadata does not give its bands one scale and one offset")
                .hint(Setting::Unscaled, "gives the stored numbers")
                .hint(Setting::Astype, "can then scale each band")
        })
    }
}
