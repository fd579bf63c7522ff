//! Axis patterns, such as `h w c -> c h w`.
