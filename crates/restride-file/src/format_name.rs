//! The names of formats, and the extensions that stand for them.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use crate::error::{Error, Result, fault};
use crate::hint::Setting;
use crate::text::quote;

/// How an array is stored. It parses from `npy`, `raw`, `npz`, `safetensors`, `zarr`, `nifti`,
/// `netcdf`, `hdf5`, `tiff` or `checkpoint`, and prints so.
///
/// ```
/// assert_eq!("NPY".parse::<restride_file::Format>()?.to_string(), "npy");
/// # Ok::<(), restride_file::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// NumPy's format: a header, then the items. It is also read gzipped.
    Npy,
    /// The items alone.
    Raw,
    /// A zip archive of `.npy` files.
    Npz,
    /// Named tensors after a JSON header.
    Safetensors,
    /// A folder of chunks, in version 2 or 3. It is also read zipped.
    Zarr,
    /// A medical scan, in version 1 or 2, plain or gzipped.
    Nifti,
    /// netCDF 3 in any of its variants, or netCDF-4. It is only read.
    Netcdf,
    /// An HDF5 file that is not netCDF-4. It is only read.
    Hdf5,
    /// TIFF or BigTIFF, with what ImageJ, OME-TIFF and GeoTIFF add. It is only read.
    Tiff,
    /// A folder with a model's weights in safetensors files, their index, and its other files.
    Checkpoint,
}

/// In the order of the variants.
const NAMES: [(Format, &str); 10] = [
    (Format::Npy, "npy"),
    (Format::Raw, "raw"),
    (Format::Npz, "npz"),
    (Format::Safetensors, "safetensors"),
    (Format::Zarr, "zarr"),
    (Format::Nifti, "nifti"),
    (Format::Netcdf, "netcdf"),
    (Format::Hdf5, "hdf5"),
    (Format::Tiff, "tiff"),
    (Format::Checkpoint, "checkpoint"),
];

/// The formats that can be written.
pub(crate) const WRITTEN: &str = "zarr, npz, safetensors, checkpoint, nifti, npy or raw";

/// Whoever meets a file of one of these names expects a format that we do not write.
const OTHER_EXTENSIONS: &str = "7z arrow avi avif bmp bz2 cdf ckpt csv dcm exr feather fit fits flac \
    gguf gif grb grib grib2 gz h5 hdf hdf5 he5 heic ico jp2 jpeg jpg json jsonl jxl lz4 mat mgh mgz mha \
    mkv mov mp3 mp4 mrc n5 nc nc4 nrrd ogg onnx parquet pbm pdf pgm pickle pkl png ppm pt pth rds \
    svg tar tgz tif tiff tsv txt vtk wav webm webp xls xlsx xml xz yaml yml zip zst";

/// Whether the last name in `path` has this ending, in any case.
pub(crate) fn ends_with(path: &Path, ending: &str) -> bool {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase().ends_with(ending)
}

impl Format {
    /// The format that a target's name asks for, if it asks for any.
    pub(crate) fn of_extension(path: &Path) -> Result<Option<Self>> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if ends_with(path, ".nii") || ends_with(path, ".nii.gz") {
            return Ok(Some(Self::Nifti));
        }
        if OTHER_EXTENSIONS.split_whitespace().any(|other| other == extension) {
            let error = fault!(Argument, "a .{extension} file cannot be written, only {WRITTEN}")
                .hint(Setting::To, "writes one of those under any name");
            let is_picture = extension == "png";
            return Err(if is_picture {
                error.hint(Setting::Picture, "draws a PNG")
            } else {
                error
            });
        }
        let named = extension.parse().ok().filter(|it| {
            matches!(it, Self::Npy | Self::Raw | Self::Npz | Self::Safetensors | Self::Zarr)
        });
        Ok(named.or(matches!(&*extension, "bin" | "dat").then_some(Self::Raw)))
    }

    /// Whether no target can have it. Such a file also holds more than any target would.
    pub(crate) fn is_only_read(self) -> bool {
        matches!(self, Self::Netcdf | Self::Hdf5 | Self::Tiff)
    }

    /// Whether a target of it takes several arrays, by their names.
    pub(crate) fn holds_several(self) -> bool {
        matches!(self, Self::Npz | Self::Safetensors | Self::Checkpoint | Self::Zarr)
    }

    /// The format of each file that has its arrays.
    pub(crate) fn of_files(self) -> Self {
        if self == Self::Checkpoint { Self::Safetensors } else { self }
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let plain = text.trim().trim_start_matches('.');
        let named = NAMES.iter().find(|(_, name)| name.eq_ignore_ascii_case(plain));
        let unknown = || fault!(Argument, "the format is {WRITTEN}, not {}", quote(text));
        named.map(|(format, _)| *format).ok_or_else(unknown)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(NAMES[*self as usize].1)
    }
}
