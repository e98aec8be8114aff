"""A gallery: each model's frame, person and landmarks, and caches of features made from them.

The file is a zip (see `archive`) of `manifest.json`, `landmarks.npy`, and chunks of models in
`frames/N.npy` and `features/CACHE/N.npy`. It is written under a lock, whole or not at all.

A model's digest is taken of its decoded pixels; `evaluate` uses it to find probes that are in the
gallery. A file of up to 32 MiB is checked whole when it is opened, and a larger one chunk by chunk
as it is read.
"""

from c40face.pipeline.gallery.contents import Gallery, Record, is_gallery
from c40face.pipeline.gallery.writer import new_file, writing

__all__ = ["Gallery", "Record", "is_gallery", "new_file", "writing"]
