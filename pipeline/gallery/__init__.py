"""A gallery: each model's frame, person and landmarks, and caches of features made from them.

The file is a zip (see `archive`) of `manifest.json`, `landmarks.npy`, and chunks of models in
`frames/N.npy` and `features/CACHE/N.npy`. It is written under a lock, whole or not at all.
"""

from c40face.pipeline.gallery.contents import Gallery, Record, is_gallery
from c40face.pipeline.gallery.writer import new_file, writing

__all__ = ["Gallery", "Record", "is_gallery", "new_file", "writing"]
