"""Chat servers on loopback: a stand-in whose faults a test chooses, and llama.cpp's real one."""

import contextlib
import json
import shutil
import subprocess
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pytest
from services import free_ports, until

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
HANG = object()  # in place of a response: none comes until the stand-in is released


class Response(NamedTuple):
    status: int
    body: Any
    headers: tuple = ()


def completion(text, finish_reason="stop"):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    return Response(200, {"choices": [choice]})


def fault(status, message="no", wait=0.001):
    return Response(status, {"error": {"message": message}}, (("Retry-After", str(wait)),))


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def data(self):
        """The second message, or None for a request that is about no row."""
        messages = self.body["messages"]
        return json.loads(messages[1]["content"]) if len(messages) > 1 else None


def sensible(request):
    """As one who knows the segments of `customers`."""
    if request.data is None:
        return completion("OK")
    rows = request.data["rows"]
    if len(rows) > 3:
        return completion('{"name": "proposed", "description": "Rows that are alike."}')
    kind = 2 * (rows[0].get("contract") == "yearly") + (float(rows[0].get("minutes", 0)) > 210)
    name = ["quiet", "chatty", "steady", "best"][kind]
    is_offered = name in [segment["name"] for segment in request.data["segments"]]
    return completion(json.dumps({"answer": name if is_offered else "none fits"}))


class StandIn(ThreadingHTTPServer):
    """It gives the responses of its `script`, and then those of `respond(request)`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}/v1"
        self.requests, self.script, self.respond = [], [], sensible
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.requests.append(request)
        response = self.server.script.pop(0) if self.server.script else self.server.respond(request)
        if response is HANG:
            self.server.released.wait()
            response = sensible(request)
        content = response.body
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        with contextlib.suppress(OSError):  # the client may have given up
            self.send_response(response.status)
            for header in *response.headers, ("Content-Length", len(content)):
                self.send_header(*header)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def llama_server(folder, key):
    """The URL of `SMALL_MODEL`, which is downloaded once and converted for llama.cpp."""
    program = shutil.which("llama-server") or pytest.skip("needs llama-server on the PATH")
    _write_gguf(model := folder / "model.gguf")
    [port] = free_ports(1)
    command = [program, "--model", model, "--host", "127.0.0.1", "--port", str(port)]
    command += ["--api-key", key, "--threads", "1", "--ctx-size", "8192", "--parallel", "1"]
    with (
        open(folder / "server.log", "w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as process,
    ):

        def is_ready():
            assert process.poll() is None, (folder / "server.log").read_text()
            with contextlib.suppress(OSError):
                urllib.request.urlopen(f"http://127.0.0.1:{port}/health").close()
                return True

        try:
            until(is_ready)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def _write_gguf(path):
    import gguf
    from huggingface_hub import snapshot_download

    source = Path(snapshot_download(SMALL_MODEL, allow_patterns=["*.json", "model.safetensors"]))
    config = json.loads((source / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    tokenizer = json.loads((source / "tokenizer.json").read_text("utf-8"))
    numbers = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(numbers, key=numbers.get)
    types = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([types.CONTROL if each in special else types.NORMAL for each in tokens])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with gguf.utility.SafetensorsLocal(source / "model.safetensors") as tensors:
        for name, tensor in tensors.items():
            values = gguf.dequantize(np.array(tensor.mmap_bytes()), gguf.GGMLQuantizationType.BF16)
            values = values.reshape(tensor.shape)
            if n_heads := heads.get(name.split(".")[-2]):  # llama.cpp rotates adjacent pairs
                halves = values.reshape(n_heads, 2, -1, values.shape[1])
                values = halves.swapaxes(1, 2).reshape(tensor.shape)
            values = values.astype(np.float16 if values.ndim == 2 else np.float32)
            writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
