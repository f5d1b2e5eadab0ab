"""Sweeps on Ray, local or on a cluster. Nothing else in cotrain imports Ray.

`cotrain run` enters by `launch`, which starts a `local_cluster` or joins a `remote_cluster`, and gives
the driver an `executor`. `cotrain submit` enters by `jobs`, which sends a `bundle` to a cluster, where
it does `cotrain run`. `job_results` copies a job's store back.

Ray reads its settings when it is imported, so most of these modules import it only inside functions.
"""
