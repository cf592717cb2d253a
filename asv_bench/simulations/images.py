"""How much of a small stack is clipped, and how far off backgrounds are."""

import numpy as np
from benchmarks.data import SMALL
from scipy import ndimage

import robustly as rb

from .trials import share

SIZES = (3, 4, 5, 6, 7)
SKIES = {  # How pixels are drawn under starlight, their true level and deviation, and the side.
    "Poisson(0.05)": (lambda rng, light: rng.poisson(0.05 + light), 0.05, 0.05**0.5, 256),
    "Poisson(0.05) x 2.7": (
        lambda rng, light: 2.7 * rng.poisson(0.05 + light), 0.135, 2.7 * 0.05**0.5, 256),
    "Poisson(0.5)": (lambda rng, light: rng.poisson(0.5 + light), 0.5, 0.5**0.5, 256),
    "Poisson(30.5)": (lambda rng, light: rng.poisson(30.5 + light), 30.5, 30.5**0.5, 256),
    "normal(100.4, 1), rounded": (
        lambda rng, light: np.rint(rng.normal(100.4 + light)), 100.4, 1, 256),
    "normal(100, 5)": (lambda rng, light: rng.normal(100 + light, 5), 100, 5, 256),
    "the same, 257x257": (lambda rng, light: rng.normal(100 + light, 5), 100, 5, 257),
}  # fmt: skip


def _clipped(size, strike, whole=False):
    """In percent: of the struck values or, without a strike, of all."""
    x = np.random.default_rng(size).standard_normal((size, 100 if SMALL else 200_000))
    x[0] += strike
    mask = rb.sigma_clip(np.rint(x) if whole else x, axis=0).mask
    return 100 * (mask[0] if strike else mask).mean()


def _errors(draw, level, deviation, side):
    def trial(rng):
        light = np.zeros((side, side))
        light.flat[rng.choice(light.size, 12)] = 10 ** rng.uniform(2, 4.5, 12)
        sky = rb.background(draw(rng, ndimage.gaussian_filter(light, 1.5)))
        return abs(sky.level - level).mean() / deviation, abs(sky.noise / deviation - 1).mean()

    return share(trial, 1000)


def report():
    print("| Frames |", " | ".join(map(str, SIZES)), "|\n|---|" + "---|" * len(SIZES))
    rows = {
        "clean values": (0,),
        "clean values, rounded to steps of one deviation": (0, True),
        "a value 20 deviations off": (20,),
        "a value 500 deviations off": (500,),
    }
    for name, case in rows.items():
        print(f"| {name} |", " | ".join(f"{_clipped(n, *case):.2f}%" for n in SIZES), "|")
    print("\n| Sky | Level | Noise |\n|---|---|---|")
    for name, case in SKIES.items():
        print("| {} | {:.1f}% | {:.1f}% |".format(name, *_errors(*case)))
