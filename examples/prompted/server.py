"""A small language model behind an OpenAI-compatible chat endpoint, standing in for your service.

python examples/prompted/server.py 8000
wordflip attack --config examples/prompted/wordflip.toml
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

NAME = "google/flan-t5-small"
tokenizer, model = AutoTokenizer.from_pretrained(NAME), AutoModelForSeq2SeqLM.from_pretrained(NAME)


class Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = tokenizer(request["messages"][-1]["content"], return_tensors="pt")
        [tokens] = model.generate(**prompt, max_new_tokens=3)
        message = {
            "role": "assistant",
            "content": tokenizer.decode(tokens, skip_special_tokens=True),
        }
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    def log_message(self, *arguments):
        pass


with HTTPServer(("127.0.0.1", int(sys.argv[1])), Chat) as server:
    print(f"Listening at http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
