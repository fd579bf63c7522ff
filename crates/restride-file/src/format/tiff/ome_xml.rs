//! The parts of OME's XML that say which page is which plane of which image.

use std::collections::HashMap;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::error::{Result, fault};
use crate::format::listing::check_count;
use crate::text::{escape, quote};

/// The attributes of an element.
#[derive(Default)]
pub(super) struct Element(Vec<(String, String)>);

#[derive(Default)]
pub(super) struct Document {
    pub(super) uuid: Option<String>,
    /// Whether all the rest is in another file.
    pub(super) is_binary_only: bool,
    pub(super) images: Vec<Image>,
    /// By the ID of their annotation, the further axes that are folded into `Z`, `C` or `T`.
    pub(super) folded: HashMap<String, Vec<Folded>>,
}

#[derive(Default)]
pub(super) struct Image {
    pub(super) pixels: Element,
    pub(super) channel_names: Vec<String>,
    /// Each channel's red, green, blue and alpha, from the highest byte down.
    pub(super) channel_colours: Vec<Option<u32>>,
    pub(super) runs: Vec<Run>,
    pub(super) annotations: Vec<String>,
}

/// Pages in a row that are planes in a row.
pub(super) struct Run {
    pub(super) page: usize,
    /// All the pages of the file, if it is not given.
    pub(super) count: Option<usize>,
    /// The indices of the first plane along `Z`, `C` and `T`.
    pub(super) first: [usize; 3],
    /// The UUID and the name of the file, if they are given.
    pub(super) file: Option<(String, String)>,
}

pub(super) struct Folded {
    pub(super) along: char,
    pub(super) name: String,
    pub(super) size: usize,
}

pub(super) fn is_description(text: &str) -> bool {
    text.trim_end().ends_with("OME>")
}

impl Element {
    pub(super) fn new(start: &BytesStart<'_>) -> quick_xml::Result<Self> {
        let mut all = Vec::new();
        // The check for repeated names takes quadratic time.
        for attribute in start.attributes().with_checks(false) {
            let attribute = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            all.push((attribute.key.into_inner().to_owned(), value.into_owned()));
        }
        Ok(Self(all))
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| &**value)
    }

    fn owned(&self, name: &str) -> String {
        self.text(name).unwrap_or_default().to_owned()
    }

    pub(super) fn real(&self, name: &str) -> Option<f64> {
        self.text(name)?.trim().parse().ok()
    }

    pub(super) fn count(&self, name: &str) -> Result<Option<usize>> {
        let parse = |text: &str| {
            text.trim()
                .parse()
                .map_err(|_| fault!(Format, "{name} is {}, not a count", quote(text)))
        };
        self.text(name).map(parse).transpose()
    }
}

impl Run {
    fn new(element: &Element) -> Result<Self> {
        let page = element.count("IFD")?;
        let count = element.count("PlaneCount")?.or(element.count("NumPlanes")?);
        let [z, c, t] = ["FirstZ", "FirstC", "FirstT"].map(|name| element.count(name));
        Ok(Self {
            page: page.unwrap_or(0),
            count: count.or(page.map(|_| 1)).filter(|&count| count > 0),
            first: [z?, c?, t?].map(|index| index.unwrap_or(0)),
            file: None,
        })
    }
}

impl Document {
    pub(super) fn parse(text: &str) -> Result<Self> {
        /// No element that matters lies deeper.
        const MAX_DEPTH: usize = 8;
        let (mut reader, mut document) = (Reader::from_str(text), Self::default());
        let (mut path, mut depth, mut annotation) = (Vec::<String>::new(), 0, String::new());
        loop {
            let at = reader.buffer_position();
            let malformed = |cause: quick_xml::Error| {
                fault!(Format, "it is malformed after byte {at}: {}", escape(&cause.to_string()))
            };
            let (start, has_content) = match reader.read_event().map_err(malformed)? {
                Event::Start(start) => (start, true),
                Event::Empty(start) => (start, false),
                Event::End(_) => {
                    depth -= 1;
                    path.truncate(depth);
                    continue;
                }
                Event::Text(text) if path.last().is_some_and(|name| name == "UUID") => {
                    let run = document.images.last_mut().and_then(|it| it.runs.last_mut());
                    if let Some((uuid, _)) = run.and_then(|run| run.file.as_mut()) {
                        uuid.push_str(text.trim());
                    }
                    continue;
                }
                Event::Eof => return Ok(document),
                _ => continue,
            };
            if depth < MAX_DEPTH {
                path.push(start.local_name().into_inner().to_owned());
                let names = Vec::from_iter(path.iter().map(String::as_str));
                document.add(
                    &names,
                    &|| Element::new(&start).map_err(malformed),
                    &mut annotation,
                )?;
            }
            depth += usize::from(has_content);
            path.truncate(depth);
        }
    }

    /// Takes in the element at this `path`. `annotation` is the ID of the last one that began.
    fn add(
        &mut self,
        path: &[&str],
        element: &dyn Fn() -> Result<Element>,
        annotation: &mut String,
    ) -> Result<()> {
        match (path, self.images.last_mut()) {
            ([_], _) => self.uuid = element()?.text("UUID").map(str::to_owned),
            ([_, "BinaryOnly"], _) => self.is_binary_only = true,
            ([_, "Image"], _) => {
                check_count(self.images.len())?;
                self.images.push(Image::default());
            }
            ([_, "Image", "AnnotationRef"], Some(it)) => {
                it.annotations.push(element()?.owned("ID"))
            }
            ([_, "Image", "Pixels"], Some(it)) => it.pixels = element()?,
            ([_, "Image", "Pixels", "Channel"], Some(it)) => {
                let channel = element()?;
                it.channel_names.push(channel.owned("Name"));
                // The schema's number is signed, but some writers leave it unsigned.
                it.channel_colours.push(channel.real("Color").map(|it| it as i64 as u32));
            }
            ([_, "Image", "Pixels", "TiffData"], Some(it)) => it.runs.push(Run::new(&element()?)?),
            ([_, "Image", "Pixels", "TiffData", "UUID"], Some(it)) => {
                let file = Some((String::new(), element()?.owned("FileName")));
                it.runs.last_mut().into_iter().for_each(|run| run.file = file.clone());
            }
            ([_, "StructuredAnnotations", _], _) => *annotation = element()?.owned("ID"),
            ([.., "Modulo", name @ ("ModuloAlongZ" | "ModuloAlongC" | "ModuloAlongT")], _) => {
                let (element, along) = (element()?, name.chars().last().unwrap_or_default());
                let step = element.real("Step").unwrap_or(1.0);
                let ends = element.real("Start").zip(element.real("End"));
                let size = ends.map_or(0, |(start, end)| ((end - start) / step + 1.5) as usize);
                let folded = Folded { along, name: element.owned("Type"), size };
                self.folded.entry(annotation.clone()).or_default().push(folded);
            }
            ([.., "Modulo", _, "Label"], _) => {
                let last = self.folded.get_mut(annotation).and_then(|all| all.last_mut());
                last.into_iter().for_each(|it| it.size = it.size.saturating_add(1));
            }
            _ => {}
        }
        Ok(())
    }
}
