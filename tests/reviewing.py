"""The review server, and a client of its API."""

import json
import re
import signal
import urllib.request
from urllib.error import HTTPError

from tests.running import finish, start


class Served:
    """`mitoflow review`, as from a terminal."""

    def __init__(self, folder):
        self.process = start("mitoflow", "review", folder, "--no-browser")
        self.link = self.next_link()
        self.address = self.link.partition("/?")[0]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if self.process.poll() is None:
            self.kill()

    def next_link(self):
        printed = ""
        while not (link := re.search(r"http://\S+", printed)):
            printed += (line := self.process.stdout.readline())
            assert line, printed
        return link[0]

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return finish(self.process)

    def kill(self):
        self.process.kill()
        self.process.communicate()


class Client:
    def __init__(self, server):
        handlers = urllib.request.HTTPCookieProcessor(), urllib.request.ProxyHandler({})
        self.opener, self.address = urllib.request.build_opener(*handlers), server.address

    def ask(self, path, body=None, **headers):
        """The status and the content."""
        url = path if path.startswith("http") else f"{self.address}/{path}"
        usual = {"Content-Type": "application/json", "Origin": self.address} if body else {}
        request = urllib.request.Request(url, body and json.dumps(body).encode(), usual | headers)
        try:
            with self.opener.open(request) as response:
                return response.status, response.read()
        except HTTPError as error:
            return error.code, error.read()
