"""Workers that start together migrate once, and parallel trainings get consecutive versions."""

from concurrent.futures import ThreadPoolExecutor

from benchmarks.reliability import synthetic
from benchmarks.reliability.processes import Server


def check_versions(folder, database_url, workers=4, trainings=32):
    with Server(folder, database_url=database_url, workers=workers) as server, ThreadPoolExecutor(trainings) as threads:
        answers = list(threads.map(lambda _: synthetic.train(server.client, "shared"), range(trainings)))
        # Any worker finds at once what another has acknowledged.
        found = [synthetic.predict(server.client, answer["model"]).json()["model"] for answer in answers]
        versions = sorted(answer["version"] for answer in answers)
        migrations = server.log.count("Migrated the database")
    assert migrations == 1
    assert versions == list(range(1, trainings + 1))
    assert found == [answer["model"] for answer in answers]
    return {"workers": workers, "migrations": migrations, "versions": f"{versions[0]} to {versions[-1]}"}
