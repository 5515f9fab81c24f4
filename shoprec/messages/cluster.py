"""Failures of the Dask cluster that scores a run's lists."""

from shoprec.messages.message import MessageTemplate

DASK_MISSING = MessageTemplate(
    "cluster.dask_missing",
    "`recommend.dask_scheduler` is set, but Dask is not installed. Install the `dask` extra, or remove the setting.",
)
CLUSTER_FAILED = MessageTemplate(
    "cluster.failed",
    "The Dask cluster at {address} cannot score the lists: {error}. The published lists are unchanged."
    " Check its scheduler and workers, or remove `recommend.dask_scheduler`.",
)
