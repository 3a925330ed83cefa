"""DBOS, as a queue of job ids that hands each to one worker at a time."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, SetWorkflowID

from oddsmith.operations.store import Store

QUEUE = "jobs"
POLL_SECONDS = 0.2


class Workflows(NamedTuple):
    """What DBOS knows, with each workflow under its job's id."""

    active: set[str]
    ended: list[str]
    given_up: list[str]
    """Those of `ended` whose workers died too often."""
    busy_workers: set[str]


class Engine:
    """DBOS is global to its process, so there can be one Engine at a time."""

    def __init__(self, store: Store, worker: str, run: Callable[[str], None]) -> None:
        concurrency = store.settings.max_running_jobs
        config = DBOSConfig(
            name="oddsmith",
            system_database_url=store.database.url.render_as_string(hide_password=False),
            executor_id=worker,
            # By default this is a hash of the source, and an upgrade would strand the jobs of the old version.
            application_version="1",
            serializer=DBOSPortableJSONSerializer(),
            sys_db_pool_size=concurrency + 3,
            use_listen_notify=False,
            log_level="WARNING",
        )
        DBOS(config=config)

        # There are no steps to checkpoint: a run stores its whole result in one transaction, or nothing.
        @DBOS.workflow(name="job", max_recovery_attempts=store.settings.max_job_recoveries)
        def workflow(job: str) -> None:
            run(job)

        self._workflow = workflow
        try:
            DBOS.launch()
            DBOS.register_queue(
                QUEUE, worker_concurrency=concurrency, polling_interval_sec=POLL_SECONDS, on_conflict="always_update"
            )
        except BaseException:
            self.close()
            raise

    def workflows(self) -> Workflows:
        known = DBOS.list_workflows(load_input=False, load_output=False)
        active = {each.workflow_id for each in known if each.status in ("ENQUEUED", "PENDING")}
        return Workflows(
            active=active,
            ended=[each.workflow_id for each in known if each.workflow_id not in active],
            given_up=[each.workflow_id for each in known if each.status == "MAX_RECOVERY_ATTEMPTS_EXCEEDED"],
            busy_workers={each.executor_id for each in known if each.status == "PENDING" and each.executor_id},
        )

    def enqueue(self, job: str) -> None:
        """Queue the job, unless DBOS has it already."""
        with SetWorkflowID(job):
            DBOS.enqueue_workflow(QUEUE, self._workflow, job)
        DBOS.wake_queue(QUEUE)

    def recover(self, workers: Collection[str]) -> None:
        """Queue again what these workers were running."""
        DBOS.recover_workflows(list(workers))

    def forget(self, jobs: list[str]) -> None:
        if jobs:
            DBOS.delete_workflows(jobs)

    def close(self) -> None:
        DBOS.destroy(destroy_registry=True)
