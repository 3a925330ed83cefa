"""Full disks: small ones, mounted for the server alone. Needs Linux."""

import shutil
from contextlib import suppress
from pathlib import Path

from benchmarks.reliability import synthetic
from benchmarks.reliability.processes import Server, run_command, wait_for, with_own_mounts
from benchmarks.reliability.synthetic import AS_JOB, post_table, predict, problem

MEGABYTE = 1024**2


def check_full_temporary_folder(folder, database_url):
    disk, wrapper = _small_disk(folder, megabytes=16)
    settings = {"database_url": database_url, "temp_dir": disk, "max_job_recoveries": 0}
    with Server(folder, wrapper=wrapper, **settings) as server:
        client = server.client
        large = synthetic.csv(rows=30_000)
        synthetic.train(client, "lda", estimator="lda")
        dataset = post_table(client, "/datasets", large).raise_for_status().json()["id"]
        short_rows = b"x0,x1,x2\n" + b"1,1,1\n" * 70_000
        requests = {
            "upload": lambda: post_table(client, "/train", large, target="y"),
            "form": lambda: client.post("/train", files={"data": large}, data={"target": "y"}),
            "dataset": lambda: client.post("/train", json={"dataset": dataset, "target": "y"}),
            "dataset to score": lambda: client.post("/predict", json={"dataset": dataset, "model": "lda"}),
            "sample": lambda: client.post("/sample", json={"model": "lda", "rows": 50_000}),
            "large answer": lambda: post_table(client, "/predict", short_rows, model="lda"),
        }
        wait_for(lambda: not any(_seen_by(server, disk).glob("*/*")))
        filler = _fill(server, disk)
        for name, send in requests.items():
            assert problem(send()) == (503, "no_room"), name
        job = client.post("/train", json={"dataset": dataset, "target": "y"}, headers=AS_JOB).json()
        assert synthetic.ended_job(client, job["id"])["error"]["code"] == "no_room"
        # Small work needs no disk.
        synthetic.train(client, "small")
        predict(client, "small").raise_for_status()
        assert server.metrics()["oddsmith_predictions_total", "small:1"] == 1
        filler.unlink()
        for send in requests.values():
            send().raise_for_status()
    return {"requests refused as no_room": len(requests), "answered once there was room": len(requests)}


def check_full_database_disk(folder, _database_url, megabytes=64):
    disk, wrapper = _small_disk(folder, megabytes)
    with Server(folder, wrapper=wrapper, database_url=f"sqlite:///{disk}/oddsmith.db") as server:
        client = server.client
        table = synthetic.csv(rows=megabytes * 2000)  # an eighth of the disk
        synthetic.train(client, "risk")
        stored = []
        while (response := post_table(client, "/datasets", table)).is_success:
            stored.append(response.headers["Location"])
        assert problem(response) == (503, "database_full")
        server.wait_for_log("disk is full")

        # Something else takes what Oddsmith has left.
        _fill(server, disk)
        assert problem(post_table(client, "/train", target="y")) == (503, "database_full")
        _fill(server, disk)
        run_command(
            folder, "keys", "list", database_url=f"sqlite:///{disk}/oddsmith.db", wrapper=_beside(server)
        ).check_returncode()
        _fill(server, disk)
        predict(client, "risk").raise_for_status()
        for location in stored[:3]:
            client.delete(location).raise_for_status()
        freed = shutil.disk_usage(_seen_by(server, disk)).free
        assert freed >= 2 * len(table)
        post_table(client, "/datasets", table).raise_for_status()
        for location in stored[3:]:
            dataset = location.rpartition("/")[2]
            client.post("/train", json={"dataset": dataset, "target": "y"}).raise_for_status()
    return {"datasets stored": len(stored), "MB freed by deleting three": round(freed / 1e6)}


def _small_disk(folder, megabytes):
    disk = folder / "disk"
    disk.mkdir()
    return disk, with_own_mounts(f"mount -t tmpfs -o size={megabytes}m tmpfs {disk}")


def _beside(server):
    """A wrapper for a command that must see the server's disk."""
    return ["nsenter", f"--target={server.process.pid}", "--user", "--mount", "--preserve-credentials"]


def _seen_by(server, path):
    return Path(f"/proc/{server.process.pid}/root{path}")


def _fill(server, disk):
    filler = _seen_by(server, disk) / "filler"
    with suppress(OSError), filler.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(MEGABYTE))
    return filler
