"""The one converter behind every importer: from a source's operations to the engine's graph.

The source model's operations are re-run on symbolic `Affine` tensors. Those that only move or scale
values stay symbolic, and the rest add layers to a `Graph`. docs/importing.md describes the result.
"""
