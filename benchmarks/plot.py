"""The plot on the figures page."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

PICTURE = Path(__file__).parent.parent / "docs" / "speed.svg"


def plot_times(times):
    """One panel for each call. `times[call][model]` holds our milliseconds and the peer's."""
    picture = Figure(figsize=(10, 6), layout="constrained")
    for panel, (call, pairs) in zip(picture.subplots(1, len(times), sharey=True), times.items(), strict=True):
        models, (ours, theirs) = list(pairs)[::-1], zip(*list(pairs.values())[::-1], strict=True)
        panel.hlines(models, ours, theirs, color="0.8", zorder=1)
        panel.scatter(ours, models, label="logicxai", color="#0072b2")
        panel.scatter(theirs, models, label="Veritas", color="#d55e00", marker="s")
        panel.set(title=call, xscale="log", xlabel="Milliseconds for one minimal answer")
        panel.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
        panel.spines[["top", "right"]].set_visible(False)
    panel.legend(loc="upper right", frameon=False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "logicxai"}):
        picture.savefig(PICTURE, metadata={"Date": None, "Creator": None})
    return PICTURE
