//! The progress bar. It draws on standard error, and only if that is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use restride_file::Progress;

const WITH_TOTAL: &str = "{wide_bar} {bytes}/{total_bytes}, {bytes_per_sec}, {eta} left";
const WITHOUT_TOTAL: &str = "{spinner} {bytes}, {bytes_per_sec}";

/// Dropping it clears the line.
pub(crate) struct Bar(ProgressBar);

impl Bar {
    pub(crate) fn new() -> Self {
        let bar = ProgressBar::no_length().with_style(style(WITHOUT_TOTAL));
        Self(bar.with_finish(ProgressFinish::AndClear))
    }

    pub(crate) fn show(&self, progress: Progress) {
        if let (None, Some(total)) = (self.0.length(), progress.total()) {
            self.0.set_style(style(WITH_TOTAL));
            self.0.set_length(total);
        }
        self.0.set_position(progress.done());
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are valid")
}
