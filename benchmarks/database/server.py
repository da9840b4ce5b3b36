"""A throwaway PostgreSQL cluster, which listens only on a Unix socket in its own folder."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PASSWORD = "s3cr@t/w0rd"  # of the user `owner`


def programs() -> Path | None:
    """The folder of the server's programs, which Debian keeps off the path."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    return Path(found).parent if found else None


@contextmanager
def cluster() -> Iterator[str]:
    """Yield the socket's folder. Its name is short, since a socket's path is at most 107 bytes."""
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory(prefix="pg-") as folder:

        def run(program: str, *arguments: str) -> None:
            command = [f"{programs()}/{program}", "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, cwd=folder, user=user, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)
        run(
            "initdb",
            *("--username=owner", "--pwfile=password", "--auth=scram-sha-256"),
            *("--encoding=UTF8", "--locale=C", "--no-sync"),
        )
        settings = f"-c listen_addresses= -c unix_socket_directories={folder} -c TimeZone=UTC"
        run("pg_ctl", "start", "--log=log", "-o", settings)
        try:
            yield folder
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
