"""A TCP relay on loopback: a proxy that tunnels with CONNECT, or a link that can go silent."""

import select
import socket
import socketserver
import threading


class Relay(socketserver.ThreadingTCPServer):
    """Passes connections on to one port. As a proxy, it notes the target that it was asked for."""

    daemon_threads = True

    def __init__(self, port, is_proxy=False, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.port, self.is_proxy = port, is_proxy
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.tunnels = []
        self.is_silent = False
        self.overhear = lambda data: None  # Gets all that passes, in either direction.
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        if self.server.is_proxy:
            self.server.tunnels.append(self.rfile.readline().decode().split()[1])
            while self.rfile.readline().strip():
                pass
            self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        with socket.create_connection(("127.0.0.1", self.server.port)) as server:
            other = {self.connection: server, server: self.connection}
            try:
                while data := (end := select.select([*other], [], [])[0][0]).recv(1 << 16):
                    self.server.overhear(data)
                    if not self.server.is_silent:
                        other[end].sendall(data)
            except ConnectionError:
                pass
