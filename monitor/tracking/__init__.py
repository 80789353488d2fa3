"""Berries to curves: identities, the bunch index and the scale. docs/series.md describes the method.

Start at `camera.track_photo`. For each bunch it calls `bunch.track_bunch`, which recognises the berries (`identity`,
`alignment`), takes out movement (`spacing`), doubts sudden outlines (`jumps`) and pools the rest (`index`, `pooling`).

A size in `_pct` is 100 ln(area), or 200 ln(diameter), so a small difference reads as per cent of area. A position is a
complex number x + iy. Tuning constants were chosen by judgement, unless a comment gives their source.
"""
