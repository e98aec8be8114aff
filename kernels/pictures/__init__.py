"""Kernels on pixels: rendering heads, cutting squares out of frames, and measuring frames."""

SIZE = 128  # the side of a frame, in pixels
MIDDLE = (SIZE - 1) / 2
