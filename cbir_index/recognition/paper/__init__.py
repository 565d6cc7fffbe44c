"""The method `paper`: the semantic paper's formulas, applied to the taught examples."""
