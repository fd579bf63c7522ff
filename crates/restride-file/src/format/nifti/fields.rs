//! Where each version of the header keeps its fields.

/// An offset, and NumPy's code for what lies there.
pub(super) type Field = (usize, &'static str);

pub(super) struct Version {
    /// 0 or 1: its place in the tables here.
    pub(super) place: usize,
    pub(super) length: usize,
    /// Where it is, and what it is for one file and for a header apart from its image.
    pub(super) magic: (usize, [&'static [u8]; 2]),
    pub(super) sizes: Field,
    /// The bits of an item follow it.
    pub(super) datatype: usize,
    pub(super) offset: Field,
    /// The intercept follows it.
    pub(super) slope: Field,
    /// `glmin`, in which FreeSurfer keeps a size that is too large for this version.
    pub(super) long_size: Option<Field>,
    /// `qform_code`, then `sform_code`.
    pub(super) codes: Field,
    /// `pixdim`: the handedness, then the step along each axis.
    pub(super) spacing: Field,
    /// Three parts of a quaternion, three offsets, then the three rows of the sform.
    pub(super) forms: Field,
}

pub(super) const VERSIONS: [Version; 2] = [
    Version {
        place: 0,
        length: 348,
        magic: (344, [b"n+1\0", b"ni1\0"]),
        sizes: (40, "i2"),
        datatype: 70,
        offset: (108, "f4"),
        slope: (112, "f4"),
        long_size: Some((144, "i4")),
        codes: (252, "i2"),
        spacing: (76, "f4"),
        forms: (256, "f4"),
    },
    Version {
        place: 1,
        length: 540,
        magic: (4, [b"n+2\0", b"ni2\0"]),
        sizes: (16, "i8"),
        datatype: 12,
        offset: (168, "i8"),
        slope: (176, "f8"),
        long_size: None,
        codes: (344, "i4"),
        spacing: (104, "f8"),
        forms: (352, "f8"),
    },
];

/// The fields that are passed on as they are, by the standard's names.
pub(super) const PLAIN: [(&str, [Field; 2]); 16] = [
    ("dim_info", [(39, "u1"), (524, "u1")]),
    ("intent_p1", [(56, "f4"), (80, "f8")]),
    ("intent_p2", [(60, "f4"), (88, "f8")]),
    ("intent_p3", [(64, "f4"), (96, "f8")]),
    ("intent_code", [(68, "i2"), (504, "i4")]),
    ("slice_start", [(74, "i2"), (224, "i8")]),
    ("slice_end", [(120, "i2"), (232, "i8")]),
    ("slice_code", [(122, "u1"), (496, "i4")]),
    ("xyzt_units", [(123, "u1"), (500, "i4")]),
    ("cal_max", [(124, "f4"), (192, "f8")]),
    ("cal_min", [(128, "f4"), (200, "f8")]),
    ("slice_duration", [(132, "f4"), (208, "f8")]),
    ("toffset", [(136, "f4"), (216, "f8")]),
    ("descrip", [(148, "S80"), (240, "S80")]),
    ("aux_file", [(228, "S24"), (320, "S24")]),
    ("intent_name", [(328, "S16"), (508, "S16")]),
];

/// Each datatype's number and type. The two of 128 bits are IEEE floats.
pub(super) const TYPES: [(i64, &str); 16] = [
    (2, "u1"),
    (4, "i2"),
    (8, "i4"),
    (16, "f4"),
    (32, "c8"),
    (64, "f8"),
    (128, "[('R', '|u1'), ('G', '|u1'), ('B', '|u1')]"),
    (256, "i1"),
    (512, "u2"),
    (768, "u4"),
    (1024, "i8"),
    (1280, "u8"),
    (1536, "f16"),
    (1792, "c16"),
    (2048, "c32"),
    (2304, "[('R', '|u1'), ('G', '|u1'), ('B', '|u1'), ('A', '|u1')]"),
];

/// Whether NumPy has this datatype here. On x86 its `float128` is one of 80 bits, with padding.
pub(super) fn is_in_numpy(datatype: i64) -> bool {
    let has_binary128 = cfg!(all(
        any(target_arch = "aarch64", target_arch = "riscv64", target_arch = "s390x"),
        not(target_vendor = "apple")
    ));
    has_binary128 || !matches!(datatype, 1536 | 2048)
}

/// The names of the axes.
pub(super) const AXES: [&str; 7] = ["x", "y", "z", "t", "u", "v", "w"];
