"""nginx and PgBouncer on loopback."""

import os
import re
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import make_url

from benchmarks.reliability.processes import free_port, wait_for
from tests.conftest import program

MANUAL = Path(__file__).parents[2] / "docs" / "deployment.md"
BEHIND_NGINX = {"root_path": "/oddsmith", "allowed_hosts": "odds.example", "trusted_proxies": "127.0.0.1"}
NGINX = """
daemon off; master_process off; user {user}; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path other; uwsgi_temp_path other; scgi_temp_path other;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate certificate.pem; ssl_certificate_key key.pem;
        {location}
    }}
}}
"""
PGBOUNCER = """
[databases]
* = host={url.host} port={url.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = plain
auth_file = users.txt
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
"""


class Proxy(NamedTuple):
    url: str
    certificate: Path


@contextmanager
def nginx(parent, server):
    """nginx with TLS in front of `server`, configured as the manual says."""
    folder = parent / "nginx"
    folder.mkdir()
    signing = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem -out certificate.pem"
    subject = "-subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1"
    subprocess.run(
        [program("openssl"), *signing.split(), *subject.split()], cwd=folder, check=True, capture_output=True
    )
    [location] = re.findall(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    port = free_port()
    location = location.replace(":8000", f":{server.port}")
    (folder / "nginx.conf").write_text(NGINX.format(user=folder.owner(), port=port, location=location))
    with _listening([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"], folder, port):
        yield Proxy(f"https://127.0.0.1:{port}/oddsmith", folder / "certificate.pem")


@contextmanager
def pgbouncer(parent, database_url):
    """The URL of the database through PgBouncer, which gives each transaction another connection than the last."""
    folder = parent / "pgbouncer"
    folder.mkdir()
    url = make_url(database_url)
    port = free_port()
    (folder / "users.txt").write_text(f'"{url.username}" "{url.password}"\n')
    (folder / "pgbouncer.ini").write_text(PGBOUNCER.format(url=url.set(port=url.port or 5432), port=port))
    as_user = ["--user", "nobody"] if os.geteuid() == 0 else []  # it refuses to run as root
    with _listening([program("pgbouncer"), "--quiet", *as_user, "pgbouncer.ini"], folder, port):
        yield url.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)


@contextmanager
def _listening(command, folder, port):
    def accepts():
        assert process.poll() is None, f"{command[0]} did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, cwd=folder) as process:
        try:
            wait_for(accepts)
            yield
        finally:
            process.kill()
