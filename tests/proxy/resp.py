"""A client that shows exactly what a server sends."""

import socket
import ssl
from typing import Any

from servers import TIMEOUT

Word = bytes | str | int


def encode(*words: Word) -> bytes:
    parts = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"".join([b"*%d\r\n" % len(parts), *(b"$%d\r\n%s\r\n" % (len(p), p) for p in parts)])


class Connection:
    """Each reply is its first line, a string's bytes, or a list that starts with its type."""

    def __init__(self, address: str, tls: ssl.SSLContext | None = None) -> None:
        if address.startswith("/"):
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.settimeout(TIMEOUT)
            self.socket.connect(address)
        else:
            host, _, port = address.partition(":")
            self.socket = socket.create_connection((host, int(port)), TIMEOUT)
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname="localhost")
        self.input = self.socket.makefile("rb")

    def close(self) -> None:
        self.input.close()
        self.socket.close()

    def write(self, data: bytes) -> None:
        self.socket.sendall(data)

    def send(self, *words: Word) -> None:
        self.write(encode(*words))

    def read(self) -> Any:
        line = self.input.readline()
        if not line:
            raise EOFError
        kind, text = line[:1], line[1:-2]
        if kind in b"$=" and text != b"-1":
            return self.input.read(int(text) + 2)[:-2]
        if kind in b"*~>%|" and text != b"-1":
            count = int(text) * (2 if kind in b"%|" else 1) + (kind == b"|")
            return [kind.decode(), *(self.read() for _ in range(count))]
        return line[:-2].decode("latin-1")

    def call(self, *words: Word) -> Any:
        self.send(*words)
        return self.read()

    def pipeline(self, *commands: str) -> list[Any]:
        self.write(b"".join(encode(*command.split()) for command in commands))
        return [self.read() for _ in commands]

    def rest(self) -> bytes:
        """All that comes until the server closes the connection."""
        received = b""
        try:
            while chunk := self.input.read1():
                received += chunk
        except ConnectionResetError:
            pass
        return received
