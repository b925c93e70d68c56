"""Runs a command in a network namespace that has only loopback: python -m bench.loopback COMMAND...

Ray listens on the machine's outward address if there is one, so its tests and benchmarks run in here. Needs Linux.
"""

import fcntl
import os
import secrets
import socket
import struct
import sys

SET_FLAGS, UP = 0x8914, 1


def is_isolated():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def main(*command):
    if not os.environ.get("BUSCADOR_LOOPBACK"):
        unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
        again = [*unshare, sys.executable, "-m", "bench.loopback", *command]
        os.execvpe("unshare", again, os.environ | {"BUSCADOR_LOOPBACK": "1"})
    if not is_isolated():
        sys.exit("the network namespace has more than loopback")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
    settings = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "HF_HUB_OFFLINE": "1",
    }
    os.execvpe(command[0], command, os.environ | settings)


if __name__ == "__main__":
    main(*sys.argv[1:])
