"""No client can hurt another, or the proxy."""

import signal
import threading
import unittest

from proxies import Proxy, ProxyTest
from resp import Connection, encode
from servers import TIMEOUT, eventually


def flood(client: Connection, data: bytes) -> int:
    """Sends until the proxy hangs up, and returns how much it sent."""
    sent = 0
    try:
        while sent < 1 << 30:
            client.write(data)
            sent += len(data)
    except ConnectionError:
        pass
    return sent


class Neighbours(ProxyTest):
    def assert_serves(self, proxy: Proxy) -> None:
        self.assertEqual(self.connect(proxy.address).pipeline("SET b 1", "GET b"), ["+OK", b"1"])

    def test_a_client_that_does_not_read_is_slowed_and_later_gets_every_reply(self) -> None:
        server, proxy = self.proxied()
        server.client.set("big", b"x" * 1_000_000)
        client = self.connect(proxy.address)
        client.write(encode("GET", "big") * 300)
        eventually(lambda: proxy.metric("buffered_bytes") > 0)
        self.assert_serves(proxy)
        self.assertLess(server.client.info("commandstats")["cmdstat_get"]["calls"], 100)
        self.assertLess(proxy.metric("buffered_bytes"), 40e6)
        self.assertEqual({len(client.read()) for _ in range(300)}, {1_000_000})

    def test_a_pipeline_that_is_written_whole_before_any_reading_completes(self) -> None:
        _, proxy = self.proxied()
        client = self.connect(proxy.address)
        client.write(encode("ECHO", b"x" * 1000) * 40_000)
        self.assertEqual({client.read() for _ in range(40_000)}, {b"x" * 1000})

    def test_a_client_that_sends_without_end_and_never_reads_is_dropped(self) -> None:
        _, proxy = self.proxied("--buffer-limit", "16mb")
        self.assertLess(flood(self.connect(proxy.address), encode("ECHO", b"x" * 1000) * 100), 1e8)
        proxy.await_metric("dropped_clients_total", 1)
        self.assert_serves(proxy)

    def test_a_client_that_sends_without_end_and_reads_is_served(self) -> None:
        _, proxy = self.proxied("--buffer-limit", "64mb")
        client = self.connect(proxy.address)
        writer = threading.Thread(target=client.write,
                                  args=[encode("SET", "a", b"x" * 2000) * 40_000])
        writer.start()
        self.assertEqual({client.read() for _ in range(40_000)}, {"+OK"})
        writer.join()

    def test_clients_are_dropped_until_all_buffers_fit_the_limit(self) -> None:
        server, proxy = self.proxied("--buffer-limit", "1mb")
        server.client.set("big", b"x" * 20_000_000)
        modest = self.connect(proxy.address)
        for _ in range(30):
            self.connect(proxy.address).send("GET", "big")
        eventually(lambda: proxy.metric("dropped_clients_total") > 0)
        eventually(lambda: proxy.metric("buffered_bytes") <= 1 << 20)
        self.assertEqual(modest.call("STRLEN", "big"), ":20000000")

    def test_little_is_taken_from_a_client_that_has_not_logged_in(self) -> None:
        _, proxy = self.proxied(password="secret")
        for start in b"*2\r\n$3\r\nGET\r\n$100000000\r\n", b"*100000\r\n", b"x":
            client = self.connect(proxy.address)
            client.write(start + b"x" * 20_000)
            self.assertRegex(client.rest(), b"^-ERR Protocol error: unauthenticated")
        self.assertLess(flood(self.connect(proxy.address), encode("SET", "a", 1) * 100), 1 << 30)
        self.assertLess(proxy.metric("calls_total"), 1000)
        proxy.await_metric("buffered_bytes", 0)

    def test_requests_of_any_length_may_arrive_in_any_pieces(self) -> None:
        _, proxy = self.proxied()
        for size, first_piece in (100_000, 80_000), (200_000, 90_000), (130_000, 130_010):
            client = self.connect(proxy.address)
            client.call("PING")
            request = encode("SET", "a", b"x" * size)
            proxy.process.send_signal(signal.SIGSTOP)
            client.socket.setblocking(False)
            sent = client.socket.send(request[:first_piece])
            client.socket.settimeout(TIMEOUT)
            proxy.process.send_signal(signal.SIGCONT)
            eventually(lambda: proxy.metric("buffered_bytes") > 0 or size > 130_000)
            client.write(request[sent:])
            self.assertEqual([client.read(), client.call("STRLEN", "a")], ["+OK", f":{size}"])

    def test_a_value_of_the_largest_size_passes_both_ways_in_little_memory(self) -> None:
        _, proxy = self.proxied()
        client = self.connect(proxy.address)
        chunk = bytes(range(256)) * 4096
        client.write(b"*3\r\n$3\r\nSET\r\n$3\r\nbig\r\n$%d\r\n" % (512 * len(chunk)))
        for _ in range(512):
            client.write(chunk)
        client.write(b"\r\n" + encode("GET", "big"))
        self.assertEqual(client.read(), "+OK")
        self.assertEqual(client.input.readline(), b"$536870912\r\n")
        self.assert_serves(proxy)
        self.assertLess(proxy.metric("buffered_bytes"), 4e6)
        self.assertTrue(all(client.input.read(len(chunk)) == chunk for _ in range(512)))


if __name__ == "__main__":
    unittest.main()
