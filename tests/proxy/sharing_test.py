"""Clients share connections, and nothing else."""

import resource
import unittest

from proxies import ProxyTest, info
from resp import encode
from servers import eventually


class Sharing(ProxyTest):
    def test_many_clients_cost_the_server_a_handful_of_connections(self) -> None:
        hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
        _, proxy = self.proxied(password="secret")
        count = min(2000, hard_limit // 2)
        clients = [self.connect(proxy.address) for _ in range(count)]
        opening = ["HELLO 3 AUTH default secret", "CLIENT MAINT_NOTIFICATIONS ON", "SELECT 2",
                   "CLIENT SETINFO LIB-NAME test", "CLIENT SETNAME worker", "INFO", "INCR n"]
        for client in clients:
            client.write(b"".join(encode(*command.split()) for command in opening))
        last_replies = {[client.read() for _ in opening][-1] for client in clients}
        self.assertEqual(last_replies, {f":{n + 1}" for n in range(count)})
        for client in clients[:200]:
            client.pipeline("MULTI", "INCR n", "EXEC", "EVAL return(1) 0", "BLPOP none 0.001")
            client.close()
        self.assertLess(proxy.metric("server_connections"), 30)

    def test_a_client_without_a_login_gets_none_from_the_proxy_or_from_others(self) -> None:
        server, proxy = self.proxied()
        old = self.connect(proxy.address)
        self.assertEqual(old.pipeline("SET a 1", "GET a"), ["+OK", b"1"])
        server.client.config_set("requirepass", "secret")
        member, stranger = self.connect(proxy.address), self.connect(proxy.address)
        self.assertEqual(member.pipeline("AUTH secret", "GET a"), ["+OK", b"1"])
        for reply in stranger.pipeline("GET a", "SET a 2", "SUBSCRIBE x", "EVAL return(1) 0"):
            self.assertRegex(reply, "^-NOAUTH")
        self.assertEqual(old.call("GET", "a"), b"1")

    def test_a_crowd_without_logins_is_told_so(self) -> None:
        _, proxy = self.proxied(password="secret")
        crowd = [self.connect(proxy.address) for _ in range(300)]
        for client in crowd:
            client.send("HELLO", 3)
        self.assertEqual({client.read()[:7] for client in crowd}, {"-NOAUTH"})
        self.assertEqual(proxy.metric("opened_server_connections_total"), 1)

    def test_a_changed_password_is_checked_for_each_new_client(self) -> None:
        server, proxy = self.proxied(password="old")
        before = self.connect(proxy.address)
        self.assertEqual(before.call("AUTH", "old"), "+OK")
        server.client.config_set("requirepass", "new")
        self.assertRegex(self.connect(proxy.address).call("AUTH", "old"), "^-WRONGPASS")
        self.assertEqual(before.pipeline("SET a 1", "GET a"), ["+OK", b"1"])

    def test_an_old_password_amid_others_calls_takes_none_of_their_replies(self) -> None:
        server, proxy = self.proxied(password="old")
        member, stranger = self.connect(proxy.address), self.connect(proxy.address)
        member.pipeline("AUTH old", "PING")
        server.client.config_set("requirepass", "new")
        server.client.execute_command("CLIENT PAUSE 300")
        member.send("ECHO", "first")
        proxy.await_metric("calls_total", 3)
        stranger.send("AUTH", "old")
        proxy.metrics()
        member.send("ECHO", "second")
        self.assertRegex(stranger.read(), "^-WRONGPASS")
        self.assertEqual([member.read(), member.read()], [b"first", b"second"])

    def test_a_deleted_user_is_disconnected(self) -> None:
        server, proxy = self.proxied()
        server.client.execute_command("ACL SETUSER ann on >a +@all ~*")
        client = self.connect(proxy.address)
        self.assertEqual(client.pipeline("AUTH ann a", "SET a 1"), ["+OK", "+OK"])
        server.client.execute_command("ACL DELUSER ann")
        client.send("GET", "a")
        self.assertEqual(client.rest(), b"")

    def test_line_breaks_in_a_scripts_error_reach_no_other_client(self) -> None:
        _, proxy = self.proxied()
        for forged in "a\r\n+forged\r\n+", "a\r\n$999\r\n", "a\r\n" + "+forged\r\n" * 50000:
            for before, after in (b"", b""), (encode("MULTI"), encode("EXEC")):
                author, other = self.connect(proxy.address), self.connect(proxy.address)
                author.write(before + encode("EVAL", "error(ARGV[1])", 0, forged) + after)
                author.read()
                for _ in range(3):
                    self.assertEqual(other.pipeline("EVAL return(7) 0", "ECHO mine"),
                                     [":7", b"mine"])
                author.close()

    def test_line_breaks_in_other_errors_reach_no_other_client(self) -> None:
        server, proxy = self.proxied()
        for command in (["FUNCTION", "LOAD", '#!lua name=x "a\\r\\n+forged"\nreturn'],
                        ["SCRIPT", "LOAD", '#!lua "a\\r\\n+forged"\nreturn'],
                        ["XGROUP", "a\r\n+forged"], ["XINFO", "GROUPS", "a\r\n+forged", "x"]):
            author, other = self.connect(proxy.address), self.connect(proxy.address)
            for client in author, other:
                client.pipeline("DEL n", "MULTI", "EXEC")
            server.client.execute_command("CLIENT PAUSE 50")
            author.send(*command)
            self.assertEqual(other.call("INCR", "n"), ":1")

    def test_a_transaction_that_a_dropped_client_failed_to_end_reaches_no_other(self) -> None:
        _, proxy = self.proxied("--buffer-limit", "8mb")
        client = self.connect(proxy.address)
        client.write(encode("EVAL", "return string.rep('x', 2e7)", 0) + encode("MULTI")
                     + encode("DISCARD", "x"))
        with self.assertRaises(ConnectionError):
            while True:
                client.send("ECHO", b"x" * 100_000)
        for _ in range(20):
            self.assertEqual(self.connect(proxy.address).call("EVAL", "return 1", 0), ":1")

    def test_commands_behind_a_blocking_one_survive_a_half_close(self) -> None:
        # With I/O threads, the server itself drops what a half-closed connection is still owed.
        server = self.redis("--io-threads", "1")
        server.client.rpush("jobs", "one")
        client = self.connect(self.proxy("--redis", server.url).address)
        client.write(b"BLPOP jobs 0\r\nSELECT 1\r\nINCR n\r\n")
        client.socket.shutdown(1)
        self.assertRegex(client.rest(), rb"one\r\n\+OK\r\n:1\r\n$")

    def test_what_a_client_leaves_unfinished_reaches_no_other(self) -> None:
        server, proxy = self.proxied()
        for unfinished in [encode("MULTI"), encode("WATCH", "a"), encode("BLPOP", "jobs", 0),
                           encode("SET", "a", b"x" * 400_000)[:-9],
                           encode("CLIENT", "REPLY", "OFF")]:
            client = self.connect(proxy.address)
            client.write(encode("PING") + unfinished)
            client.socket.shutdown(1)
            client.rest()
            self.assertEqual(
                self.connect(proxy.address).pipeline("SET a 1", "MULTI", "RPUSH jobs j", "EXEC",
                                                     "LPOP jobs"),
                ["+OK", "+OK", "+QUEUED", ["*", ":1"], b"j"])
        self.assertEqual(info(server, "blocked_clients"), 0)

    def test_a_client_that_closes_without_waiting_has_its_commands_run(self) -> None:
        server, proxy = self.proxied()
        client = self.connect(proxy.address)
        client.write(encode("INCR", "n") * 1000)
        client.close()
        eventually(lambda: bool(server.client.get("n") == b"1000"))

    def test_reads_go_on_through_a_write_pause(self) -> None:
        server, proxy = self.proxied()
        writer, reader = self.connect(proxy.address), self.connect(proxy.address)
        self.assertEqual(writer.call("SET", "a", 1), "+OK")
        server.client.execute_command("CLIENT PAUSE 60000 WRITE")
        writer.send("SET", "a", 2)
        self.assertEqual([reader.call("GET", "a") for _ in range(100)], [b"1"] * 100)
        self.assertEqual(reader.call("CLIENT", "UNPAUSE"), "+OK")
        self.assertEqual(writer.read(), "+OK")

    def test_a_busy_script_can_be_killed(self) -> None:
        server, proxy = self.proxied()
        server.client.config_set("lua-time-limit", 10)
        author, operator = self.connect(proxy.address), self.connect(proxy.address)
        author.send("EVAL", "while true do end", 0)
        eventually(lambda: bool(operator.call("PING").startswith("-BUSY")))
        self.assertEqual(operator.call("SCRIPT", "KILL"), "+OK")
        self.assertIn("killed", author.read())

    def test_blocked_workers_show_their_names(self) -> None:
        server, proxy = self.proxied()
        worker = self.connect(proxy.address)
        worker.write(encode("CLIENT", "SETNAME", "worker-1") + encode("BRPOP", "jobs", 0))
        eventually(lambda: info(server, "blocked_clients") == 1)
        self.assertEqual(self.connect(proxy.address).call("CLIENT",
                                                          "LIST").count(b"name=worker-1 "), 1)

    def test_wait_covers_writes_that_went_by_any_connection(self) -> None:
        server, proxy = self.proxied()
        server.client.config_set("repl-diskless-sync-delay", 0)
        replica = self.redis("--replicaof", *server.name.split(":"))
        eventually(lambda: bool(server.client.set("a", 0) and server.client.wait(1, 100) == 1))
        replica.client.execute_command("CLIENT PAUSE 60000 WRITE")
        histories = [["SET a 1"], ["SET a 2"], ["MULTI", "INCR a", "EXEC"],
                     ["SET a 3", "CLIENT ID"]]
        clients = [self.connect(proxy.address) for _ in histories]
        for client, history in zip(clients, histories):
            for command in history:
                client.pipeline(command)
        self.assertEqual([client.call("WAIT", 1, 50) for client in clients], [":0"] * 4)
        replica.client.execute_command("CLIENT UNPAUSE")
        self.assertEqual([client.call("WAIT", 1, 0) for client in clients], [":1"] * 4)

    def test_waitaof_covers_writes_that_went_by_any_connection(self) -> None:
        server = self.redis("--appendonly", "yes", "--appendfsync", "no")
        if self.connect(server.name).call("COMMAND", "INFO", "waitaof") == ["*", "$-1"]:
            self.skipTest("WAITAOF needs Redis 7.2")
        client = self.connect(self.proxy("--redis", server.url).address)
        client.call("SET", "a", 1)
        client.call("EVAL", "return 1", 0)
        self.assertEqual(client.call("WAITAOF", 1, 0, 100), ["*", ":0", ":0"])


if __name__ == "__main__":
    unittest.main()
