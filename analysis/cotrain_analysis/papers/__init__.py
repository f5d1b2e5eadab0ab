"""The table, claims and figures of each paper that `cotrain reproduce` checks against a store."""

from cotrain_analysis.papers import blum_mitchell, fader, shen

PAPERS = {"fader": fader.PAPER, "shen": shen.PAPER, "blum-mitchell": blum_mitchell.PAPER}
