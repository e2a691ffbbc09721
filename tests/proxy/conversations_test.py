"""Seeded random conversations get the same replies from a server and from a proxy before its twin.

PRECOG_SEEDS=FIRST-LAST runs other seeds.
"""

import os
import random
import unittest
from collections.abc import Callable
from typing import Any

from proxies import ProxyTest, info
from resp import Connection, Word, encode
from servers import Redis, eventually

Command = list[Word]

USERS = [("ann", "a", "+@all ~* &*"), ("bob", "b", "+@all -@write -multi ~* &*"),
         ("cy", "c", "+@all -select -discard -echo ~k0 ~k1 &*")]
LOGINS: list[Command] = [[user, password] for user, password, _ in USERS]
LOGINS += [["default", "secret"], ["ann", "wrong"], ["nobody", "a"]]
SCRIPTS = ["return {KEYS[1], ARGV[1], 7, {ok='fine'}, {err='nested'}}",
           "return redis.call('APPEND', KEYS[1], ARGV[1])",
           "return redis.error_reply('LOADING no')",
           "redis.call('SELECT', 3) return redis.call('INCR', KEYS[1])", "error('plain')",
           "redis.setresp(3) return {map={a={double=1.5}}}", "return false"]


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def key(self) -> str:
        return f"k{self.random.randrange(4)}"

    def value(self) -> bytes:
        pick = self.random.random()
        if pick < 0.1:
            return self.random.choice([b"", b"\r\n", b"*1\r\n$4\r\nPING\r\n", b"+OK\r\n", b"12"])
        return self.random.randbytes(300_000 if pick > 0.985 else 20_000 if pick > 0.95 else 9)

    def data(self) -> Command:
        key, pick = self.key(), self.random.choice
        commands: list[Callable[[], Command]] = [
            lambda: ["SET", key, self.value()], lambda: ["get", key], lambda: ["GET", key],
            lambda: ["InCr", key], lambda: ["DEL", key, self.key()], lambda: ["MGET", key, "k0"],
            lambda: ["RPUSH", key, self.value(), "x"], lambda: ["LRANGE", key, 0, -1],
            lambda: ["HSET", key, "f", self.value()], lambda: ["HGETALL", key],
            lambda: ["ZADD", key, "1.5", "m"], lambda: ["ZRANGE", key, 0, -1, "WITHSCORES"],
            lambda: ["SADD", key, 1, 2], lambda: ["SMEMBERS", key], lambda: ["TYPE", key],
            lambda: ["EVAL", pick(SCRIPTS), 1, key, "v"], lambda: ["EVALSHA", "f" * 40, 0],
            lambda: ["XREAD", "STREAMS", key, 0], lambda: ["ECHO", self.value()],
            lambda: ["PING"], lambda: ["DBSIZE"], lambda: ["ACL", "WHOAMI"], lambda: ["GET"],
            lambda: ["PUBLISH", "nobody", "hello"], lambda: ["CLIENT", "GETNAME"]]
        return pick(commands)()

    def state(self) -> Command:
        pick = self.random.choice
        version = pick([2, 3, 3])
        commands: list[Command] = [
            ["AUTH", *pick(LOGINS)], ["AUTH", *pick(LOGINS)], ["AUTH", pick(["secret", "wrong"])],
            ["HELLO", version, "AUTH", *pick(LOGINS)], ["HELLO", version], ["HELLO"],
            ["hello", version, "auth", *pick(LOGINS), "setname", "greeted"],
            ["SELECT", pick([0, 1, 3, 99])], ["CLIENT", "SETNAME", pick(["one", "", "a b"])],
            ["CLIENT", "SETINFO", "LIB-NAME", "test"], ["RESET"], ["WATCH", self.key()], ["MULTI"],
            ["MULTI"], ["EXEC"], ["EXEC"], ["EXEC"], ["DISCARD"], ["UNWATCH"]]
        return pick(commands)

    def pinning(self) -> Command:
        commands: list[Command] = [
            ["NOSUCH", "x"], ["WAIT", 0, 1], ["SELECT", "x"], ["HELLO", 4], ["AUTH"],
            ["CLIENT", "TRACKINGINFO"], ["CONFIG", "SET", "maxmemory", 0], ["EXEC", "x"]]
        return self.random.choice(commands)

    def command(self) -> Command:
        pick = self.random.random()
        return self.data() if pick < 0.7 else self.state() if pick < 0.99 else self.pinning()

    def encoded(self, command: Command) -> bytes:
        is_plain = all(str(word).isalnum() for word in command)
        if is_plain and self.random.random() < 0.1:
            return " ".join(map(str, command)).encode() + self.random.choice([b"\r\n", b"\n"])
        return self.random.choice([b""] * 50 + [b"\r\n", b"*0\r\n"]) + encode(*command)

    def pieces(self, data: bytes) -> list[bytes]:
        cuts = sorted(self.random.randrange(len(data)) for _ in range(self.random.choice([0, 0,
                                                                                          3])))
        return [data[start:end] for start, end in zip([0, *cuts], [*cuts, len(data)])]


def may_be_wrong_password(command: Command) -> bool:
    return command[0] != "PUBLISH" and bool({"wrong", "nobody", "secret"} & set(command))


def within_limits_before_login(batch: list[Command]) -> list[Command]:
    """Before a login, a server takes only short requests, and holds only a kilobyte of replies. The
    proxy then says NOAUTH to an unknown command, where a server says that it is unknown."""
    short = [[word[:99] if isinstance(word, bytes) else word for word in command]
             for command in batch[:4] if command[0] != "NOSUCH" and "TRACKINGINFO" not in command]
    return [*short, ["PING"]]


def comparable(reply: Any) -> Any:
    """Without the connection's id in the reply to HELLO."""
    if not isinstance(reply, list):
        return reply
    return [comparable(item) for before, item in zip([None, *reply], reply) if before != b"id"]


def exchange(connection: Connection, pieces: list[bytes], count: int) -> list[Any]:
    replies = []
    try:
        for piece in pieces:
            connection.write(piece)
        for _ in range(count):
            replies.append(comparable(connection.read()))
    except (EOFError, ConnectionError):
        replies.append("closed")
    return replies


class Conversations(ProxyTest):
    def twins(self, password: str, *arguments: str) -> list[tuple[Redis, str]]:
        direct = self.redis("--maxmemory", "0", password=password)
        server, proxy = self.proxied(*arguments, password=password)
        for each in direct, server:
            for user, secret, rules in USERS:
                each.client.execute_command("ACL SETUSER", user, "on", ">" + secret, *rules.split())
        return [(direct, direct.name), (server, proxy.address)]

    def converse(self, twins: list[tuple[Redis, str]], seed: int, is_locked: bool) -> None:
        generator = Generator(seed)
        clients: dict[int, list[Connection]] = {}
        histories: dict[int, list[str]] = {}
        for _ in range(120):
            client = generator.random.randrange(4)
            if client not in clients:
                clients[client] = [self.connect(address) for _, address in twins]
                histories[client] = []
            batch = [generator.command() for _ in range(generator.random.choice([1, 1, 2, 5, 40]))]
            # From Redis 7.2, a wrong password gets no reply if it follows others in a pipeline or
            # a transaction.
            first = 0 if "MULTI" in histories[client] else 1
            batch[first:] = [each for each in batch[first:] if not may_be_wrong_password(each)]
            batch = batch or [["PING"]]
            if is_locked:
                batch = within_limits_before_login(batch)
            histories[client] += [" ".join(map(str, command))[:50] for command in batch]
            pieces = generator.pieces(b"".join(map(generator.encoded, batch)))
            expected, got = (exchange(each, pieces, len(batch)) for each in clients[client])
            for index, (one, other) in enumerate(zip(expected, got)):
                if one != other:
                    history = histories[client][:len(histories[client]) - len(batch) + index + 1]
                    self.fail(f"seed {seed}: {one!r:.300} became {other!r:.300} "
                              f"after {history[-60:]}")
            if "closed" in expected or generator.random.random() < 0.1:
                for each in clients.pop(client):
                    each.close()

    def run_seeds(self, password: str, *arguments: str) -> None:
        twins = self.twins(password, *arguments)
        first, last = map(int, os.environ.get("PRECOG_SEEDS", "1-8").split("-"))
        for seed in range(first, last + 1):
            for server, _ in twins:
                server.client.flushall()
            self.converse(twins, seed, bool(password))

    def test_a_server_without_a_password(self) -> None:
        self.run_seeds("")

    def test_a_server_with_a_password_and_two_threads(self) -> None:
        self.run_seeds("secret", "--threads", "2")

    def test_malformed_requests_get_the_servers_own_error(self) -> None:
        for password in "", "secret":
            twins = self.twins(password)
            for request in [b"*x\r\n", b"*1\r\n+PING\r\n", b"*1\r\n$-1\r\n",
                            b"*01\r\n$4\r\nPING\r\n",
                            b"*1\r\n$04\r\nPING\r\n", b"*99999999999\r\n", b"*-1\r\nPING\r\n",
                            b'SET "open\r\n',
                            b"*2\r\n$3\r\nGET\r\n$%d\r\n" % (1e8 if password else 6e8),
                            b"*1\r\n$4\r\nPINGxxPING\r\n", b"*1\rx$4\r\nPING\r\n",
                            b"QUIT\r\nPING\r\n",
                            b"*2\r\n$4\r\nECHO\r\n$20000\r\n" + b"x" * 20000 + b"\r\n*x\r\n",
                            b"*11\r\n" + b"$4\r\nPING\r\n" * 11, b'ECHO "a\\x41\\n" \r\n']:
                with self.subTest(request=request[:40], password=password):
                    replies = []
                    for _, address in twins:
                        connection = self.connect(address)
                        connection.write(b"PING\r\n" + request + b"QUIT\r\n")
                        replies.append(connection.rest())
                    self.assertEqual(replies[0], replies[1])

    def test_subscribers_trackers_and_monitors_hear_the_same(self) -> None:
        heard = []
        for server, address in self.twins(""):
            writer, old, new, tracker, blocked = (self.connect(address) for _ in range(5))
            log = old.pipeline("SET a 1", "SUBSCRIBE news", "PING", "GET a")
            log += new.pipeline("HELLO 3", "PSUBSCRIBE n*", "GET a")
            log += tracker.pipeline("HELLO 3", "SELECT 0", "CLIENT TRACKING ON", "GET a")
            blocked.write(encode("BLPOP", "jobs", 0) + encode("GET", "a"))
            eventually(lambda: info(server, "blocked_clients") == 1)
            log += writer.pipeline("PUBLISH news hello", "SET a 2", "RPUSH jobs one")
            log += [each.read() for each in (old, new, tracker, blocked, blocked)]
            log += old.pipeline("UNSUBSCRIBE news", "GET a", "RESET", "GET a")
            log.append(writer.call("MONITOR"))
            blocked.call("ECHO", "seen")
            eventually(lambda: str(writer.read()).endswith('"ECHO" "seen"'))
            heard.append(comparable(log))
        self.assertEqual(heard[0], heard[1])
        self.assertIn([">", b"invalidate", ["*", b"a"]], heard[1])


if __name__ == "__main__":
    unittest.main()
