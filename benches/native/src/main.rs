//! The native benchmark: restride beside the fastest plain copy of as many cache lines.

mod cases;
mod pitches;
mod report;
mod sound;
mod stereo;
mod subject;

use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use clap::Parser;
use clap::builder::BoolishValueParser;
use restride::{Backend, Options};
use restride_bench_harness::{Arena, median, plain_copies};

use cases::{CACHED_BYTES, Case, Selection};
use report::{Figures, Row};
use subject::Subject;

/// Times restride into a ready destination, on one thread, after checking every byte of its result.
///
/// `plan` is the median time of a reused plan over the floor, and `call` that of `copy` without a
/// plan, which adds `+ns`. `2 thr` is the time of two threads over that of one. Means are
/// geometric.
///
/// Under 8 MB the floor is memcpy. Above, it is the faster of memcpy and a streaming copy. Either
/// moves as many cache lines as the workload must.
#[derive(Parser)]
struct Settings {
    #[command(flatten)]
    selection: Selection,
    /// Also time two threads, and calls without a plan at every size
    #[arg(short, long)]
    full: bool,
    /// Instruction sets [default: each vector one that the CPU has]
    #[arg(short, long, value_delimiter = ',', value_parser = parse_backend)]
    backend: Vec<Backend>,
    /// Bytes from the start of a page to each buffer: malloc gives 16, and 0,16 tries both
    #[arg(short, long, value_delimiter = ',', default_value = "16")]
    offset: Vec<u8>,
    /// Timed turns for each contender [default: 21 under 8 MB, and 3 above]
    #[arg(short, long)]
    rounds: Option<NonZeroUsize>,
    /// Whether restride writes past the caches [default: by size]
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new())]
    streaming: Option<bool>,
    /// Do not ask for huge pages, as NumPy does for its arrays
    #[arg(long)]
    small_pages: bool,
    /// Print each plan
    #[arg(short, long)]
    plan: bool,
    /// In place of a row for each case, print this many of the slowest
    #[arg(short, long)]
    worst: Option<usize>,
}

fn parse_backend(name: &str) -> Result<Backend, String> {
    Backend::available().find(|backend| backend.to_string() == name).ok_or_else(|| {
        let names: Vec<_> = Backend::available().map(|backend| backend.to_string()).collect();
        format!("this CPU runs {}", names.join(", "))
    })
}

impl Settings {
    fn options(&self, backend: Backend) -> Options {
        let options = Options::new().threads(1).backend(backend);
        self.streaming.map_or(options, |streaming| options.streaming(streaming))
    }

    fn measure<'a>(&self, arena: &mut Arena, offset: usize, case: &'a Case) -> Result<Row<'a>> {
        let subject = Subject::new(&case.workload)?;
        let is_cached = case.job.bytes() < CACHED_BYTES;
        let mut contenders = plain_copies(&case.job, offset, is_cached);
        let floors = contenders.len();
        for &backend in &self.backend {
            let options = self.options(backend);
            contenders.push(subject.reused_plan(&format!("{backend} plan"), options)?);
            if self.full || is_cached {
                contenders.extend(subject.call(&format!("{backend} call"), options));
            }
            if self.full && subject.plan(options.threads(2))?.threads() == 2 {
                let name = format!("{backend} threads");
                contenders.push(subject.reused_plan(&name, options.threads(2))?);
            }
        }
        // Planning is timed apart, so that each copy follows another copy.
        let planning =
            |&it: &Backend| subject.planning(&format!("{it} planning"), self.options(it));
        let mut plannings = Vec::from_iter(self.backend.iter().map(planning));
        let rounds = self.rounds.map_or(if is_cached { 21 } else { 3 }, usize::from);
        let mut timings = arena.contest(&case.job, offset, rounds, &mut contenders)?;
        timings.extend(arena.contest(&case.job, offset, rounds, &mut plannings)?);

        let floor = timings[..floors].iter().map(|t| (t.name.clone(), median(t.samples.clone())));
        let floor = floor.min_by(|a, b| a.1.total_cmp(&b.1)).context("nothing was timed")?;
        let figures = |&backend: &Backend| -> Result<Figures> {
            let find = |kind| timings.iter().find(|t| t.name == format!("{backend} {kind}"));
            let seconds = |kind| find(kind).map(|timing| median(timing.samples.clone()));
            let heap = |kind| find(kind).map_or(0, |timing| timing.heap.peak_bytes);
            let reused = seconds("plan").context("no plan was timed")?;
            // Neighbouring samples share most of the noise, so they are subtracted in pairs.
            let added = find("call").zip(find("plan")).map(|(call, plan)| {
                median(call.samples.iter().zip(&plan.samples).map(|(call, plan)| call - plan))
            });
            Ok(Figures {
                kernel: subject.plan(self.options(backend))?.kernel().to_string(),
                reused: reused / floor.1,
                call: seconds("call").zip(added).map(|(call, added)| (call / floor.1, added * 1e9)),
                planning_seconds: seconds("planning").context("no planning was timed")?,
                two_threads: seconds("threads").map(|two| two / reused),
                heap_bytes: heap("plan").max(heap("call")).max(heap("threads") / 2),
            })
        };
        let figures = self.backend.iter().map(figures).collect::<Result<_>>()?;
        Ok(Row { case, floor, figures })
    }
}

fn cpu_name() -> String {
    let text = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = |name: &str| {
        let mut fields = text.lines().filter_map(|line| line.split_once(':'));
        fields.find(|field| field.0.trim() == name).map_or("unknown", |field| field.1.trim())
    };
    format!("{} (family {}, model {})", field("model name"), field("cpu family"), field("model"))
}

fn main() -> Result<()> {
    let mut settings = Settings::parse();
    if settings.backend.is_empty() {
        let is_usual =
            |&backend: &Backend| backend != Backend::Portable || backend == Backend::best();
        settings.backend = Backend::available().filter(is_usual).collect();
    }
    let cases = settings.selection.cases()?;
    let longest = |Case { job, .. }: &Case| {
        job.buffer_bytes(&job.source).max(job.buffer_bytes(&job.destination))
    };
    let mut arena =
        Arena::new(cases.iter().map(longest).max().unwrap_or(0), !settings.small_pages)?;
    for &offset in &settings.offset {
        println!("\n{}, buffers {offset} bytes into a page", cpu_name());
        if settings.worst.is_none() && !cases.is_empty() {
            report::print_heading(&settings.backend);
        }
        let mut rows = Vec::new();
        for case in &cases {
            let row = settings.measure(&mut arena, offset.into(), case);
            let row = row.with_context(|| format!("'{}'", case.workload))?;
            if settings.worst.is_none() {
                row.print();
            }
            for &backend in settings.backend.iter().filter(|_| settings.plan) {
                println!("{}\n", Subject::new(&case.workload)?.plan(settings.options(backend))?);
            }
            rows.push(row);
        }
        report::print_worst(&rows, &settings.backend, settings.worst.unwrap_or(0));
        if rows.len() > 1 {
            report::print_summary(&rows, &settings.backend, offset.into());
        }
        for &backend in settings.backend.iter().filter(|_| settings.selection.has("stereo")) {
            stereo::compare::<f32>(&mut arena, offset.into(), backend)?;
            stereo::compare::<i16>(&mut arena, offset.into(), backend)?;
        }
        if settings.selection.has("sound") {
            sound::compare(&mut arena, offset.into(), &settings.backend)?;
        }
        for &backend in settings.backend.iter().filter(|_| settings.selection.has("pitches")) {
            println!("Sizes around multiples of 2 KB, on {backend}");
            pitches::compare(!settings.small_pages, offset.into(), settings.options(backend))?;
        }
    }
    Ok(())
}
