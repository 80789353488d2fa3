"""Finds and counts buds on winter canes. docs/bud-scanner.md describes the method, and names "the paper".

`survey` finds one photo's buds, `counting` adds photos up to a vine, `training` makes a model, and `evaluation` repeats
the paper's experiments. A circle is a row of x, y and diameter. Working pixels are those of a photo that was resized to
the model's scale. Tuning constants were chosen by judgement, unless a comment gives their source.
"""
