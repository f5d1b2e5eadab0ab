"""The blend, which is the algorithm that `label` runs on text. Begin with `algorithm.py`.

`label` also uses this package's calibration and queries when it runs another algorithm.
"""
