"""plot_ranks.py ARCHIVE PICTURE: an example of the psprofile module. Draws where each rank's time went, and memory."""
import sys

import matplotlib.figure

import psprofile

FUNCTIONS = 6


def main(archive: str, picture: str) -> None:
    figure = matplotlib.figure.Figure(figsize=(11, 4.5), layout="constrained")
    left, right = figure.subplots(1, 2)

    samples = psprofile.samples(archive)
    samples = samples[(samples["rank"] >= 0) & (samples["event"] == samples["event"].cat.categories[0])]
    seconds = samples.groupby(["rank", "function"], observed=True)["cpu_seconds"].sum().unstack(fill_value=0)
    largest = seconds.sum().nlargest(FUNCTIONS).index
    below = 0 * seconds[largest[0]]
    for function in largest:
        # Matplotlib would read a $ as mathematics, and hide a label that starts with _.
        left.bar(seconds.index, seconds[function], bottom=below, label=" " + function[:50].replace("$", r"\$"))
        below = below + seconds[function]
    left.set(xlabel="Rank", ylabel="CPU seconds")
    left.locator_params(axis="x", integer=True)
    left.legend(fontsize="small")

    timeline = psprofile.table(archive, "timeline", ranks=seconds.index[:16])
    for _, bins in timeline.groupby(["rank", "shard"]):
        right.step((bins["start_ns"] - timeline["start_ns"].min()) / 1e9, bins["rss_bytes"] / 2**20, where="post")
    right.set(xlabel="Seconds", ylabel="Memory of each of the first ranks, MiB", ylim=(0, None))
    figure.savefig(picture)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
