"""A small conda channel on loopback, which also answers as a proxy."""

import hashlib
import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


def tarball(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:bz2") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(text), 0o755
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


class Channel:
    def __init__(self):
        self.records, self.files, self.requests = {}, {}, []
        channel = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                channel.requests.append(self.path)
                body = channel._serve(urlsplit(self.path).path)
                self.send_response(404 if body is None else 200)
                self.send_header("Content-Length", str(len(body or b"")))
                self.end_headers()
                self.wfile.write(body if body and self.command == "GET" else b"")

            do_HEAD = do_GET

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def add(self, name, version, files=None, **fields):
        """By default, the package holds one program that prints its version."""
        files = {f"bin/{name}": f"#!/bin/sh\necho {version}\n"} if files is None else files
        index = {"name": name, "version": version, "build": "0", "build_number": 0, "subdir": "linux-64"}
        index |= {"depends": []} | fields
        paths = [{"_path": path, "path_type": "hardlink"} for path in files]
        info = {"info/index.json": index, "info/paths.json": {"paths_version": 1, "paths": paths}}
        content = tarball({path: json.dumps(data) for path, data in info.items()} | files)
        file_name = f"{name}-{version}-0.tar.bz2"
        self.files[file_name] = content
        self.records[file_name] = {
            "sha256": hashlib.sha256(content).hexdigest(),
            "size": len(content),
        } | index

    def _serve(self, path):
        if path.endswith("/repodata.json"):
            return json.dumps({"packages": self.records if "linux-64" in path else {}}).encode()
        return self.files.get(path.rpartition("/")[2])

    @property
    def downloads(self):
        return [path.rpartition("/")[2] for path in self.requests if path.endswith(".tar.bz2")]
