"""A small service that answers questions with a model, through OpenAI's SDK."""

import json
import signal
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openai

# The SDK reads OPENAI_BASE_URL and OPENAI_API_KEY, which drover sets.
completions = openai.OpenAI(max_retries=2, timeout=10).chat.completions
APOLOGY = "Sorry, please try again later."
answers = []


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        question = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["question"]
        # This header is optional. It tells drover which call each request to the model is for.
        call = {name: self.headers[name] for name in ["X-Drover-Call"] if name in self.headers}
        try:
            completion = completions.create(
                model="gpt-4.1", messages=[{"role": "user", "content": question}], extra_headers=call
            )
            answer = completion.choices[0].message.content
        except openai.APIError:
            answer = APOLOGY
        answers.append(answer)
        body = answer.encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


signal.signal(signal.SIGTERM, lambda *args: sys.exit())
try:
    Server(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
finally:
    print(f"app: answered {len(answers) - answers.count(APOLOGY)} of {len(answers)} questions")
