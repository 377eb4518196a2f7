// Reads jobs as JSON on stdin, makes their calls with npm's openai, and prints what each call came to.
import { AsyncLocalStorage } from "node:async_hooks";
import { json } from "node:stream/consumers";
import OpenAI from "openai";

// The SDK's waits between attempts are noted and skipped, so that no test depends on the machine's speed.
const current = new AsyncLocalStorage();
const realTimeout = globalThis.setTimeout;
globalThis.setTimeout = (action, milliseconds, ...rest) => {
  // The SDK also sleeps to time the reading of an error, which is no wait between attempts.
  const { stack } = new Error();
  if (!stack.includes("/utils/sleep.") || !stack.includes("retryRequest")) return realTimeout(action, milliseconds, ...rest);
  current.getStore().delays.push(Math.round(milliseconds * 1e6));
  return realTimeout(action, 0);
};

async function ask(client, job, number, seen) {
  const question = { model: "gpt-4.1", max_tokens: 5, messages: [{ role: "user", content: `question ${number}` }] };
  const options = job.timeout ? { timeout: job.timeout / 1e6 } : {};
  if (!job.stream) {
    const answer = await client.chat.completions.create(question, options);
    seen.request_id = answer._request_id;
    seen.text = answer.choices?.[0].message.content;
    seen.tokens = answer.usage?.completion_tokens;
    return;
  }
  const streamed = { ...question, stream: true, stream_options: { include_usage: true } };
  const { data: stream, request_id } = await client.chat.completions.create(streamed, options).withResponse();
  seen.request_id = request_id;
  // The SDK's own timer stops at the headers.
  if (job.timeout) setTimeout(() => stream.controller.abort(), options.timeout).unref();
  for await (const chunk of stream) {
    seen.text += chunk.choices[0]?.delta.content ?? "";
    seen.tokens = chunk.usage?.completion_tokens;
  }
  if (stream.controller.signal.aborted) seen.error = "aborted";
}

async function run(job) {
  const client = new OpenAI({ baseURL: `${job.url}/v1`, apiKey: "test-key" });
  const calls = [];
  for (let number = 0; number < job.calls; number++) {
    const seen = { text: "", delays: [] };
    await current.run(seen, () => ask(client, job, number, seen)).catch((error) => {
      seen.request_id ??= error.requestID;
      seen.error = [error.constructor.name, error.status, error.type, error.error?.code].filter(Boolean).join(" ");
    });
    calls.push(seen);
  }
  return calls;
}

console.log(JSON.stringify(await Promise.all((await json(process.stdin)).map(run))));
