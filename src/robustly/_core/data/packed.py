"""Flags for a stack of frames, which are held compressed until they are wanted."""

import zlib

import numpy as np

from .frames import Strip


class PackedFlags:
    """Where few are set, each of those takes about two bytes, and the others nothing."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape, self.count = shape, 0
        self._strips: list[tuple[Strip, bytes]] = []

    def add(self, at: Strip, flags: np.ndarray) -> None:
        packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
        self._strips.append((at, packer.compress(np.packbits(flags).data) + packer.flush()))
        self.count += int(np.count_nonzero(flags))

    def unpacked(self) -> np.ndarray:
        flags = np.empty(self.shape, bool)
        for at, packed in self._strips:
            bits, own = np.frombuffer(zlib.decompress(packed), np.uint8), flags[at]
            own[...] = np.unpackbits(bits, count=own.size).reshape(own.shape)
        return flags
