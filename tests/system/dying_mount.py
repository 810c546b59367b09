"""dying_mount.py FOLDER COMMAND...: runs a program and a script from a FUSE mount, and COMMAND.

Run it as process 1 of new user, mount and pid namespaces. The mount does not answer at first.
Each line of input is a step: a local program starts; the mount answers; it stops again."""

import ctypes
import errno
import os
import shutil
import signal
import struct
import subprocess
import sys

LOOKUP, FORGET, GETATTR, OPEN, READ, INIT, INTERRUPT, BATCH_FORGET = 1, 2, 3, 14, 15, 26, 36, 42
with open(shutil.which("cat"), "rb") as cat:
    CONTENT = cat.read()


def attributes(node):
    mode = 0o40755 if node == 1 else 0o100755
    return struct.pack("6Q10I", node, len(CONTENT), 0, 0, 0, 0, 0, 0, 0, mode, 1, 0, 0, 0, 0, 0)


def answer(operation, node, body):
    if operation == INIT:
        return struct.pack("4I2HI", 7, 22, 0, 0, 0, 0, 4096)
    if operation == LOOKUP:
        return struct.pack("4Q2I", 2, 0, 0, 0, 0, 0) + attributes(2)
    if operation == GETATTR:
        return bytes(16) + attributes(node)
    if operation == READ:
        offset, size = struct.unpack_from("QI", body, 8)
        return CONTENT[offset:offset + size]
    return bytes(16) if operation == OPEN else None


def serve(device):
    while True:
        request = os.read(device, 1 << 17)
        _, operation, unique, node = struct.unpack_from("IIQQ", request)
        if operation not in (FORGET, INTERRUPT, BATCH_FORGET):
            body = answer(operation, node, request[40:])
            error, body = (-errno.ENOSYS, b"") if body is None else (0, body)
            os.write(device, struct.pack("IiQ", 16 + len(body), error, unique) + body)


def idle(*command):
    """Returns once the command has echoed a line, and so needs no more of its files."""
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    process.stdin.write(b"\n")
    process.stdout.readline()
    return process


def main(folder, *command):
    mount, device = f"{folder}/mount", os.open("/dev/fuse", os.O_RDWR)
    os.mkdir(mount)
    with open(f"{mount}/job", "w") as script:
        script.write("print(input(), flush=True); input()")
    running = [idle(sys.executable, f"{mount}/job") for _ in range(12)]
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
    if ctypes.CDLL(None).mount(b"dying", mount.encode(), b"fuse", 0, options.encode()):
        sys.exit("cannot mount")
    if not (server := os.fork()):
        serve(device)
    running += [idle(f"{mount}/remote") for _ in range(12)]
    os.kill(server, signal.SIGSTOP)
    running.append(subprocess.Popen(command))

    def step():
        print(flush=True)
        input()

    step()
    running.append(idle(shutil.copy(shutil.which("cat"), f"{folder}/local")))
    step()
    os.kill(server, signal.SIGCONT)
    step()
    os.kill(server, signal.SIGSTOP)
    for process in running[12:24]:
        process.stdin.write(b"\n")
    step()


main(*sys.argv[1:])
