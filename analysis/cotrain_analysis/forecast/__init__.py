"""The forecast: a linear rule that predicts a fit's gain from signals that need no test set.

`inputs` turns stored signals into the rule's inputs, `rule` applies the rule, and `regression` fits
it. The shipped coefficients, in `rule.json`, come from the study in `analysis/study/`.
"""
