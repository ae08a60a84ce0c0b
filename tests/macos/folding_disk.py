"""A FUSE file system that compares names as a Mac's disks do, and keeps its files in an ordinary folder.

    python folding_disk.py KIND STORE MOUNT_POINT

It prints a line once it is mounted, and unmounts when its input ends. It needs Linux and root. The layouts of the
messages are those of `linux/fuse.h`, version 7.22.
"""

import ctypes
import errno
import os
import resource
import stat
import struct
import sys
import threading
from unicodedata import normalize

KINDS = {
    # For each: the form in which it compares a name, and the form in which it stores one.
    "apfs": (lambda name: normalize("NFD", name).casefold(), str),
    "case-sensitive apfs": (lambda name: normalize("NFD", name), str),
    "hfs+": (lambda name: normalize("NFD", name).casefold(), lambda name: normalize("NFD", name)),
}
_OPERATIONS = {
    1: "lookup",
    3: "getattr",
    4: "setattr",
    5: "readlink",
    6: "symlink",
    9: "mkdir",
    10: "unlink",
    11: "rmdir",
    12: "rename",
    13: "link",
    14: "open",
    15: "read",
    16: "write",
    17: "statfs",
    18: "release",
    26: "init",
    27: "opendir",
    28: "readdir",
    29: "releasedir",
    35: "create",
}
_UNANSWERED = (2, 36, 42)  # FORGET, INTERRUPT and BATCH_FORGET
_DETACH = 2


def _names(data):
    return [os.fsdecode(name) for name in data.split(b"\0")[:-1]]


def _by_path(descriptor):
    return f"/proc/self/fd/{descriptor}"


def _attributes(descriptor):
    it = os.fstat(descriptor)
    seconds, rest = zip(
        *(divmod(each, 10**9) for each in (it.st_atime_ns, it.st_mtime_ns, it.st_ctime_ns)), strict=True
    )
    owner = (it.st_mode, it.st_nlink, it.st_uid, it.st_gid)
    return struct.pack("6Q10I", it.st_ino, it.st_size, it.st_blocks, *seconds, *rest, *owner, 0, 4096, 0)


class Disk:
    """A node's number is a descriptor of its file in the store. Each operation takes that, and the request's body."""

    def __init__(self, kind, store):
        self._key, self._stored_form = KINDS[kind]
        self.root = os.open(store, os.O_PATH)
        self._nodes, self._listings = {}, {}

    def _entry(self, folder, name):
        """The name in the store that this one leads to, or would be made as."""
        alike = (each for each in os.listdir(_by_path(folder)) if self._key(each) == self._key(name))
        return next(alike, self._stored_form(name))

    def _found(self, folder, name):
        """Each spelling is a node of its own, or Linux would drop a rename from one to another as needless."""
        entry = self._entry(folder, name)
        key = (folder, name, os.lstat(entry, dir_fd=folder).st_ino)
        if key not in self._nodes:
            self._nodes[key] = os.open(entry, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
        return struct.pack("Q32x", self._nodes[key]) + _attributes(self._nodes[key])

    def _folder(self, body):
        (node,) = struct.unpack_from("Q", body)
        return self.root if node == 1 else node

    def init(self, node, body):
        return struct.pack("4I2HI", 7, 22, 1 << 16, 1 << 5, 0, 0, 1 << 16)

    def lookup(self, node, body):
        return self._found(node, *_names(body))

    def getattr(self, node, body):
        return bytes(16) + _attributes(node)

    def setattr(self, node, body):
        given, size, accessed, modified, accessed_ns, modified_ns, mode = struct.unpack_from("I12xQ8x2Q8x2I4xI", body)
        if given & 1:
            os.chmod(_by_path(node), stat.S_IMODE(mode))
        if given & 8:
            os.truncate(_by_path(node), size)
        if given & 32:
            os.utime(_by_path(node), ns=(accessed * 10**9 + accessed_ns, modified * 10**9 + modified_ns))
        return self.getattr(node, body)

    def readlink(self, node, body):
        return os.readlink(b"", dir_fd=node)

    def symlink(self, node, body):
        name, target = _names(body)
        os.symlink(target, self._entry(node, name), dir_fd=node)
        return self._found(node, name)

    def mkdir(self, node, body):
        (mode,), (name,) = struct.unpack_from("I", body), _names(body[8:])
        os.mkdir(self._entry(node, name), mode, dir_fd=node)
        return self._found(node, name)

    def unlink(self, node, body):
        os.unlink(self._entry(node, *_names(body)), dir_fd=node)

    def rmdir(self, node, body):
        os.rmdir(self._entry(node, *_names(body)), dir_fd=node)

    def rename(self, node, body):
        folder, (old, new) = self._folder(body), _names(body[8:])
        source, target = self._entry(node, old), self._entry(folder, new)
        if source == target and os.path.samestat(os.fstat(node), os.fstat(folder)):
            target = self._stored_form(new)
        os.rename(source, target, src_dir_fd=node, dst_dir_fd=folder)

    def link(self, node, body):
        (name,) = _names(body[8:])
        os.link(_by_path(self._folder(body)), self._entry(node, name), dst_dir_fd=node)
        return self._found(node, name)

    def open(self, node, body):
        return struct.pack("Q8x", os.open(_by_path(node), struct.unpack_from("I", body)[0] & os.O_ACCMODE))

    def create(self, node, body):
        (mode,), (name,) = struct.unpack_from("4xI", body), _names(body[16:])
        handle = os.open(self._entry(node, name), os.O_RDWR | os.O_CREAT, mode, dir_fd=node)
        return self._found(node, name) + struct.pack("Q8x", handle)

    def read(self, node, body):
        handle, offset, size = struct.unpack_from("2QI", body)
        return os.pread(handle, size, offset)

    def write(self, node, body):
        handle, offset = struct.unpack_from("2Q", body)
        return struct.pack("I4x", os.pwrite(handle, body[40:], offset))

    def release(self, node, body):
        os.close(struct.unpack_from("Q", body)[0])

    def statfs(self, node, body):
        it = os.statvfs(node)
        return struct.pack("5Q3I28x", *it[2:7], it.f_bsize, it.f_namemax, it.f_frsize)

    def opendir(self, node, body):
        handle = max(self._listings, default=0) + 1
        self._listings[handle] = [(os.fsencode(each.name), each.inode()) for each in os.scandir(_by_path(node))]
        return struct.pack("Q8x", handle)

    def readdir(self, node, body):
        (handle, offset, size), reply = struct.unpack_from("2QI", body), b""
        for following, (name, inode) in enumerate(self._listings[handle][offset:], offset + 1):
            entry = struct.pack("2QI4x", inode, following, len(name)) + name + bytes(-len(name) % 8)
            if len(reply + entry) > size:
                break
            reply += entry
        return reply

    def releasedir(self, node, body):
        del self._listings[struct.unpack_from("Q", body)[0]]


def serve(disk, device):
    while True:
        try:
            request = os.read(device, 1 << 17)
        except OSError:
            return
        code, number, node = struct.unpack_from("4xI2Q", request)
        if code in _UNANSWERED:
            continue
        reply, error = b"", errno.ENOSYS
        try:
            if code in _OPERATIONS:
                reply, error = (
                    getattr(disk, _OPERATIONS[code])(disk.root if node == 1 else node, request[40:]) or b"",
                    0,
                )
        except OSError as failure:
            error = failure.errno
        os.write(device, struct.pack("IiQ", 16 + len(reply), -error, number) + reply)


def main(kind, store, mount_point):
    os.umask(0)
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    system, device, place = ctypes.CDLL(None), os.open("/dev/fuse", os.O_RDWR), os.fsencode(mount_point)
    if system.mount(b"folding", place, b"fuse", 0, f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()):
        sys.exit("it cannot be mounted")

    def run():
        try:
            serve(Disk(kind, store), device)
        finally:
            # Whoever waits for an answer then gets an error.
            os.close(device)

    threading.Thread(target=run, daemon=True).start()
    print("mounted", flush=True)
    sys.stdin.read()
    system.umount2(place, _DETACH)


if __name__ == "__main__":
    main(*sys.argv[1:])
