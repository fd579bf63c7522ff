//! Layouts, views and patterns against brute-force models. One binary links faster than ten.

mod bad_input;
mod dice;
mod laws;
mod layouts;
mod model;
#[cfg(feature = "ndarray")]
mod ndarray;
mod nested;
mod overlap;
mod pattern_notation;
mod patterns;
mod pitfalls;
mod printing;
mod reference;
mod seeded;
mod views;
mod walking;
