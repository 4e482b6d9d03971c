"""The one converter behind every importer: from a source's operations to the engine's graph.

A source is replayed on `Affine` tensors. Whatever only moves or scales values is done on those, and
the rest adds layers to a `Graph`. docs/importing.md says what comes out.
"""
