"""The manual's tables of whole jobs, and their summary for the README."""

import contest
import files
import tables
import training
from training import OPENCV, OURS, PYTORCH, UNFINISHED, Seconds


def method(rounds: int) -> str:
    return f"Medians of {rounds} runs on {training.CORES} cores."


def show_batches(name: str, columns: dict[str, Seconds], rounds: int) -> None:
    def cell(seconds: Seconds, way: str) -> str:
        ratio = "" if way in (OURS, UNFINISHED) else f" ({seconds[way] / seconds[OURS]:.2f})"
        return f"{1e3 * seconds[way]:.1f} ms{ratio}"

    ways = next(iter(columns.values()))
    rows = [[way, *(cell(seconds, way) for seconds in columns.values())] for way in ways]
    caption = f"{method(rounds)} Peers: {tables.versions('PyTorch', 'OpenCV')}."
    tables.show(name, ["A batch is made by", *columns], rows, caption)


def show_files(outcomes: dict[str, files.Outcome], rounds: int) -> None:
    def cost(run: contest.Run) -> str:
        return f"{run.seconds:.2f} s, {run.peak_mib:,.0f} MiB"

    rows = [
        [files.JOBS[name].title, files.JOBS[name].peer, cost(usual), cost(ours)]
        + [f"{usual.seconds / ours.seconds:.2f}", f"{disk_seconds:.2f} s"]
        for name, (ours, usual, disk_seconds) in outcomes.items()
    ]
    header = ["Job", "The usual way", "That takes", "restride takes", "Times as fast", "Bare I/O"]
    peers = tables.versions("xarray", "Dask", "zarr-python", "tifffile", "safetensors")
    tables.show("jobs-files", header, rows, f"{method(rounds)} Peers: {peers}.", text_columns=2)


def show_summary(
    batches: dict[str, dict[str, Seconds]], outcomes: dict[str, files.Outcome]
) -> None:
    def link(example: str, text: str) -> str:
        return f"[{text}](examples/python/{example}.py)"

    def of_batch(seconds: Seconds) -> list[str]:
        pytorch = min(it for way, it in seconds.items() if way in (PYTORCH, training.EACH_SAMPLE))
        leads = f"{pytorch / seconds[OURS]:.1f}; {seconds[OPENCV] / seconds[OURS]:.1f}"
        return ["PyTorch; a tuned OpenCV loop", leads, ""]

    def of_file(name: str) -> list[str]:
        ours, usual, _ = outcomes[name]
        lead, share = usual.seconds / ours.seconds, ours.peak_mib / usual.peak_mib
        return [files.JOBS[name].peer, f"{lead:.1f}", f"{share:.0%}"]

    photos, clips = batches["photos"], batches["clips"]
    loader = link("data_loader", "A `DataLoader` with workers") + ", from JPEG files"
    video = link("video_clips", "A batch of clips") + ", from MP4 files"
    months = link("netcdf_months", "Monthly netCDF files to time series")
    pyramid = link("pyramid", "An OME-TIFF to a pyramid") + ", with Blosc"
    checkpoint = link("port_checkpoint", "A checkpoint") + ", transposed and narrowed"
    rows = [
        ["Train on images", loader, *of_batch(photos["With workers"])],
        ["Train on video", video, *of_batch(clips["From MP4 files"])],
        ["", "The same, from decoded frames", *of_batch(clips["From decoded frames"])],
        ["Study climate data", months, *of_file("months")],
        ["Use a microscope", pyramid, *of_file("pyramid")],
        ["Ship models", checkpoint, *of_file("checkpoint")],
    ]
    header = ["If you", "The whole job", "The usual way", "Times as fast", "Share of the memory"]
    tables.show("jobs-summary", header, rows, f"Timed on {training.CORES} cores.", text_columns=3)
