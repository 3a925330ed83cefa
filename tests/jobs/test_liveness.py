from contextlib import closing

from oddsmith.jobs.liveness import MISSED_BEATS, Liveness
from oddsmith.storage.migrating import open_database


def test_a_worker_is_dead_after_missing_enough_beats_and_can_come_back(database_url):
    with closing(open_database(database_url)) as database:
        watcher, other = Liveness(database, 1), Liveness(database, 1)
        other.beat()
        for _ in range(MISSED_BEATS + 1):
            assert watcher.dead_among([other.worker]) == set()
            watcher.beat()
        assert watcher.dead_among([other.worker, watcher.worker]) == {other.worker}
        other.beat()
        assert watcher.dead_among([other.worker]) == set()
        other.leave()
        assert watcher.dead_among([other.worker]) == {other.worker}
