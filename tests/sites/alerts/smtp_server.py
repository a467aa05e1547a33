import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest


class Handler(StreamRequestHandler):
    def handle(self):
        self.send_reply("220 ready")
        for line in self.rfile:
            command, reply = line[:4].upper(), "250 ok"
            if command == b"RCPT":
                address = line.decode().partition("<")[2].partition(">")[0]
                reply = self.server.replies.get(address, reply)
                if reply.startswith("250"):
                    self.server.recipients.append(address)
            elif command == b"DATA":
                self.send_reply("354 continue")
                while self.rfile.readline() not in (b".\r\n", b""):
                    pass
            elif command == b"QUIT":
                reply = "221 closing"
            self.send_reply(reply)

    def send_reply(self, reply):
        self.wfile.write(f"{reply}\r\n".encode())


@pytest.fixture
def smtp_server(settings):
    """A loopback SMTP server that answers each address with its entry in `replies`, and records accepted ones."""
    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.replies, server.recipients = {}, []
        options = {"host": "127.0.0.1", "port": server.server_address[1]}
        settings.EMAIL_CONFIGURED = True
        settings.MAILERS = {"default": {"BACKEND": "django.core.mail.backends.smtp.EmailBackend", "OPTIONS": options}}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()
