"""Redraw the chart on the performance page from that page's first table."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

PAGES = Path(__file__).parent / "pages"

table = re.search(r"(^\|.*\n)+", (PAGES / "performance.md").read_text(), re.MULTILINE)[0]
titles, _, *rows = ([cell.strip() for cell in line.split("|")] for line in table.splitlines())
columns = dict(zip(titles, zip(*reversed(rows), strict=True), strict=True))
names = columns["Workload"]

figure, ax = plt.subplots(figsize=(8, 8), layout="constrained")
ratios = [float(cell) for cell in columns["Ratio"]]
bars = ax.barh(names, [ratio - 1 for ratio in ratios], left=1, color="#0072b2")
peers = zip(columns["Ratio"], columns["Fastest peer"], strict=True)
ax.bar_label(bars, [f"{ratio}× {peer}" for ratio, peer in peers], padding=3, fontsize="small")
ax.set(xscale="log", xlim=(1, 4 * max(ratios)), xlabel="times as fast as the fastest peer")
ax.xaxis.set_major_formatter("{x:g}")
ax.margins(y=0.01)
figure.savefig(PAGES / "speed.png", dpi=90)
