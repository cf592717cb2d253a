"""Redraw the picture on the page about images, from that page's own example."""

import doctest
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import robustly as rb

PAGES = Path(__file__).parent / "pages"

names = {"np": np, "rb": rb}
for example in doctest.DocTestParser().get_examples((PAGES / "images.md").read_text()):
    exec(example.source, names)

panels = {
    "one frame": (names["frames"][0], 80, 220),
    "combined": (names["combined"], 80, 220),
    "cleaned, less the background": (names["stars"], -20, 120),
}
figure, axes = plt.subplots(1, 3, figsize=(9, 3.3), layout="constrained")
for ax, (title, (image, low, high)) in zip(axes, panels.items(), strict=True):
    ax.imshow(image, "gray", vmin=low, vmax=high)
    ax.set(title=title, xticks=[], yticks=[])
figure.savefig(PAGES / "images.png", dpi=90)
