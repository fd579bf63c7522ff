//! What must hold of any file or store, whatever its bytes.

use std::path::Path;

use restride_file::{Conversion, ErrorKind, Inspection};

/// Larger arrays are only described.
const MAX_BYTES: u64 = 1 << 14;

/// A folder in memory where there is one, since every conversion syncs.
pub fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

/// Each array that can be read must come unchanged through a target of this extension.
pub fn check(source: &Path, folder: &Path, extension: &str) {
    let Ok(arrays) = Inspection::new(source).unscaled(true).arrays() else { return };
    let (copy, raw) = (folder.join("copy").with_extension(extension), folder.join("items.raw"));
    for array in arrays.into_iter().flat_map(|(_, array)| array).take(3) {
        if array.data_bytes() > MAX_BYTES {
            continue;
        }
        let from_source = |target: &Path| {
            let conversion =
                Conversion::new(source, target).unscaled(true).memory(16 << 20).threads(1);
            array.name().into_iter().fold(conversion, Conversion::array).overwrite(true).run()
        };
        let Ok(read) = from_source(&raw) else { continue };
        assert_eq!(read.shape(), array.shape());
        let items = std::fs::read(&raw).unwrap();
        assert_eq!(items.len() as u64, array.data_bytes());
        match from_source(&copy) {
            Ok(_) => Conversion::new(&copy, &raw)
                .unscaled(true)
                .overwrite(true)
                .threads(1)
                .run()
                .map(drop)
                .unwrap(),
            // A format may lack the type, or refuse the name.
            Err(error) => assert_ne!(error.kind(), ErrorKind::Layout, "{error}"),
        }
        assert_eq!(std::fs::read(&raw).unwrap(), items, "{array}");
    }
}

/// If all the arrays of a file are small and convert together, the result has each of them.
pub fn check_whole(source: &Path, folder: &Path) {
    let Ok(arrays) = Inspection::new(source).arrays() else { return };
    if !arrays.iter().all(|(_, array)| array.as_ref().is_ok_and(|it| it.data_bytes() <= MAX_BYTES))
    {
        return;
    }
    let target = folder.join("whole.npz");
    if Conversion::new(source, &target).each("*").memory(16 << 20).threads(1).run().is_ok() {
        assert_eq!(Inspection::new(&target).arrays().unwrap().len(), arrays.len());
    }
}
