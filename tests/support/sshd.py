"""A real sshd on loopback, with an account and a host name of its own, and an `ssh` that knows the way."""

import contextlib
import os
import socket
import subprocess
import time

from support.installing import in_own_mounts
from support.product import conda_env

HOST_NAME = "faraway"
AS_THE_ACCOUNT = f"""
    mount --bind passwd /etc/passwd
    mount --bind group /etc/group
    mount -t devpts -o newinstance,ptmxmode=666 devpts /dev/pts
    hostname {HOST_NAME}
    exec unshare --map-user=12345 --map-group=12345 "$@"
"""


class Remote:
    """In `env`, ssh knows it as "remote" and, through itself, "jumped"; "closed" refuses."""

    def __init__(self, folder):
        self.home = folder / "home"
        self.log = folder / "sshd.log"
        self.clients = folder / "bin"
        self.env = {"PATH": f"{self.clients}:{os.environ['PATH']}"}

    def logins(self):
        return self.log.read_text().count("Accepted publickey")


def write_files(folder, programs, port, closed_port):
    for key in ("host", "user"):
        subprocess.run([programs / "ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True)
    files = {
        "passwd": f"user:*:12345:12345::{folder}/home:/bin/bash",
        "group": "user:x:12345:",
        "sshd_config": f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\n"
        f"AuthorizedKeysFile {folder}/user.pub\nStrictModes no\nAuthenticationMethods publickey\n"
        "Subsystem sftp internal-sftp",
        "known_hosts": f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}",
        "ssh_config": f"Host closed\nPort {closed_port}\nHost jumped\nProxyJump remote\n"
        f"Host *\nHostName 127.0.0.1\nPort {port}\nUser user\n"
        f"IdentityFile {folder}/user\nBatchMode yes\nUserKnownHostsFile {folder}/known_hosts",
    }
    (folder / "home").mkdir()
    (folder / "bin").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text + "\n")
    for client in (folder / "bin/ssh", folder / "bin/scp"):
        client.write_text(f'#!/bin/sh\nexec {programs / client.name} -F {folder}/ssh_config "$@"\n')
        client.chmod(0o755)


@contextlib.contextmanager
def serve(folder):
    in_own_mounts("true")
    programs, remote = conda_env("ssh") / "bin", Remote(folder)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        write_files(folder, programs, port, closed.getsockname()[1])
        apart = ["unshare", "--map-root-user", "--mount", "--uts", "sh", "-ec", AS_THE_ACCOUNT, "sh"]
        sshd = [programs / "sshd", "-D", "-f", folder / "sshd_config", "-E", remote.log]
        remote.log.touch()
        with subprocess.Popen([*apart, *sshd], cwd=folder) as server:
            try:
                while "Server listening" not in remote.log.read_text():
                    assert server.poll() is None, remote.log.read_text()
                    time.sleep(0.02)
                yield remote
            finally:
                server.terminate()
