"""Renders an avenue of hedges with an alpha-tested, mip-mapped pixel shader, on the simulator.

Usage: python foliage.py [PICTURE.png]
"""

import struct
import sys
import zlib
from pathlib import Path

import numpy as np

import gcnback
from gcnback import sim

WIDTH, HEIGHT, TEXELS = 384, 216, 128
# Each wall is a corner and two edges, as the camera sees them, and how often its texture repeats.
WALLS = [
    ((-6.0, -1.0, 0.5), (12, 0, 0), (0, 0, 40), (12, 40)),
    ((-2.6, -1.0, 0.5), (0, 0, 40), (0, 2.6, 0), (20, 1.3)),
    ((2.6, -1.0, 0.5), (0, 0, 40), (0, 2.6, 0), (20, 1.3)),
    ((-1.7, -1.0, 0.5), (0, 0, 40), (0, 1.0, 0), (26, 0.7)),
    ((1.7, -1.0, 0.5), (0, 0, 40), (0, 1.0, 0), (26, 0.7)),
]


def leaves(random: np.random.Generator) -> np.ndarray:
    """A tile of leaves with gaps between them."""
    texture = np.tile(np.float32([0.25, 0.5, 0.15, 0]), (TEXELS, TEXELS, 1))
    y, x = np.mgrid[:TEXELS, :TEXELS] / TEXELS
    for left, top, turn, age in random.random((52, 4)):
        offset = (x - left + 0.5) % 1 - 0.5 + 1j * ((y - top + 0.5) % 1 - 0.5)
        point = offset * np.exp(2j * np.pi * turn) / 0.14
        inside = abs(point.imag) < 0.42 * (1 - point.real**2)
        shade = np.where(abs(point.imag) < 0.04, 1.3, 0.9 + 0.4 * point.imag)[inside, None]
        texture[inside, :3] = shade * [0.1 + 0.5 * age**2, 0.4 + 0.3 * age, 0.12]
        texture[inside, 3] = 1
    return texture


def mip_mapped(image: np.ndarray) -> sim.Texture:
    levels = [image.astype(np.float32)]
    while (size := len(levels[-1]) // 2) >= 1:
        levels.append(levels[-1].reshape(size, 2, size, 2, 4).mean(axis=(1, 3)))
    return sim.Texture(levels)


def rasterize(rays: np.ndarray, corner: np.ndarray, edges: np.ndarray) -> list[np.ndarray]:
    """Each pixel's two weights, and whether the wall covers it. Helper lanes need weights too."""
    i, j, scale = np.linalg.solve(np.stack([*edges, corner], axis=1), rays.T)
    i, j = i / scale, j / scale
    return [np.float32(i), np.float32(j), (scale > 0) & (abs(i - 0.5) < 0.5) & (abs(j - 0.5) < 0.5)]


def render(binary: bytes) -> np.ndarray:
    random = np.random.default_rng(7)
    sun = 0.75 + 0.6 * random.random((8, 8, 1)).repeat(4, axis=2)
    resources = [mip_mapped(leaves(random)), mip_mapped(sun), sim.Sampler("linear", "linear")]
    # Pixels in lane order: a quad is two by two.
    pixels = np.mgrid[:HEIGHT, :WIDTH].reshape(2, HEIGHT // 2, 2, WIDTH // 2, 2)
    y, x = pixels.swapaxes(2, 3).reshape(2, -1)
    rays = np.stack([x + 0.5 - WIDTH / 2, HEIGHT / 2 - y - 0.5, np.full(len(x), HEIGHT)], axis=1)
    sky = np.float32([0.5, 0.7, 0.95]) + np.outer(y / HEIGHT, [0.7, 0.45, 0.05])
    picture = np.zeros((HEIGHT, WIDTH, 3))
    picture[y, x] = np.where(y[:, None] < HEIGHT / 2, sky, [0.2, 0.14, 0.08])
    for corner, *edges, (across, up) in WALLS:
        i, j, covered = rasterize(rays, np.array(corner), np.array(edges))
        coordinates = [[[0, 0, 0, 0], [across, 0, 0, 0], [0, up, 0, 0]]]
        shaded = sim.shade(
            binary, "main", [i, j], covered, 32, sgprs=[*resources, 0], attributes=coordinates
        )
        picture[y[shaded.alive], x[shaded.alive]] = shaded.exports["mrt0"][shaded.alive, :3]
        print(f"{shaded.alive.sum()} of {covered.sum()} pixels passed the alpha test")
    return (255 * picture.clip(0, 1)).round().astype(np.uint8)


def png(picture: np.ndarray) -> bytes:
    header = struct.pack(">2I5B", WIDTH, HEIGHT, 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in picture), 9)
    chunks = (b"IHDR" + header, b"IDAT" + rows, b"IEND")
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


if __name__ == "__main__":
    shader = gcnback.compile(Path(__file__).with_name("foliage.ll"), "gfx1100")
    Path(sys.argv[1] if sys.argv[1:] else "foliage.png").write_bytes(png(render(shader.binary)))
