//! The names of an enumeration's numbers, as attributes.

use super::datatype::{Class, Datatype, Field};
use crate::error::Result;
use crate::json::{self, Object};

const FLAGS: [&str; 2] = ["flag_values", "flag_meanings"];

/// They become CF's flags if those can hold them, and otherwise the attribute `enumeration`.
pub(super) fn add_names(datatype: &Datatype, attributes: &mut Option<String>) -> Result<()> {
    let Some(whole) = as_object(datatype) else { return Ok(()) };
    let mut all = Object::parse(attributes.take().unwrap_or("{}".to_owned()).into_bytes())?;
    let is_free = |key: &str| all.json().get(key).is_none();
    let is_word = |name: &str| !name.is_empty() && !name.contains(char::is_whitespace);
    match &datatype.class {
        Class::Enumeration(_, members)
            if members.iter().all(|it| is_word(&it.0)) && FLAGS.into_iter().all(is_free) =>
        {
            let (names, numbers): (Vec<_>, Vec<_>) =
                members.iter().map(|it| (&*it.0, it.1)).unzip();
            all.set(FLAGS[0], &format!("{numbers:?}"));
            all.set(FLAGS[1], &json::string(&names.join(" ")));
        }
        _ if is_free("enumeration") => all.set("enumeration", &whole),
        _ => {}
    }
    *attributes = Some(all.into_text());
    Ok(())
}

/// Each name with its number, or for a record, each field that has such names with its object.
fn as_object(datatype: &Datatype) -> Option<String> {
    let entry = |name: &str, value: String| format!("{}: {value}", json::string(name));
    let entries: Vec<_> = match &datatype.class {
        Class::Enumeration(_, members) => {
            members.iter().map(|(name, number)| entry(name, number.to_string())).collect()
        }
        Class::Record(fields) => {
            let of_field = |it: &Field| Some(entry(&it.name, as_object(&it.datatype)?));
            fields.iter().filter_map(of_field).collect()
        }
        Class::Array(item, _) => return as_object(item),
        _ => return None,
    };
    (!entries.is_empty()).then(|| format!("{{{}}}", entries.join(", ")))
}
