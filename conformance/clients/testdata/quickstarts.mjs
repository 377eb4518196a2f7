// The usual first programs of npm's openai, ai and @langchain/openai, configured by the environment alone.
// It then reads trials as JSON on stdin, and prints how many calls of each succeeded.
import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import { anthropic } from "@ai-sdk/anthropic";
import { createOpenAI, openai } from "@ai-sdk/openai";
import { tool as langChainTool } from "@langchain/core/tools";
import { ChatOpenAI, OpenAIEmbeddings } from "@langchain/openai";
import { embed, generateText, Output, stepCountIs, streamText, tool } from "ai";
import OpenAI, { AzureOpenAI } from "openai";
import { zodFunction, zodResponseFormat, zodResponsesFunction, zodTextFormat } from "openai/helpers/zod";
import { z } from "zod";

// These libraries can fetch tokenizers and send traces, and a test must not.
const realFetch = globalThis.fetch;
globalThis.fetch = async (target, options) => {
  assert.equal(new URL(target.url ?? target).hostname, "127.0.0.1");
  return realFetch(target, options);
};

const TEXT = "moo ".repeat(5);
const model = "gpt-4.1";
const prompt = "What is the weather in Paris?";
const messages = [{ role: "user", content: prompt }];
const Weather = z.object({ city: z.string(), unit: z.enum(["C", "F"]) });
const Event = z.object({
  id: z.uuid(),
  host: z.email(),
  at: z.iso.datetime(),
  code: z.string().regex(/^[A-Z]{2}\d{3}$/),
  guests: z.int().min(2),
  forecasts: z.array(Weather).min(2),
  note: z.string().nullable(),
});

async function joined(stream, textOf = (piece) => piece) {
  let text = "";
  for await (const piece of stream) text += textOf(piece) ?? "";
  return text;
}

const textDelta = (event) => (event.type === "response.output_text.delta" ? event.delta : "");

async function official(client) {
  const { completions } = client.chat;
  assert.equal((await completions.create({ model, messages })).choices[0].message.content, TEXT);
  assert.equal(await joined(await completions.create({ model, messages, stream: true }), (chunk) => chunk.choices[0].delta.content), TEXT);
  const structured = { model, messages, response_format: zodResponseFormat(Event, "event") };
  assert.equal((await completions.parse(structured)).choices[0].message.parsed.guests, 2);
  assert.equal((await completions.stream(structured).finalMessage()).parsed.guests, 2);
  for (const stream of [false, true]) {
    const cities = [];
    const tools = [zodFunction({ name: "weather", parameters: Weather, function: ({ city }) => cities.push(city) })];
    assert.equal(await completions.runTools({ model, messages, tools, stream }).finalContent(), TEXT);
    assert.deepEqual(cities, ["moo"]);
  }

  const ask = { model, input: prompt };
  assert.equal((await client.responses.create(ask)).output_text, TEXT);
  assert.equal(await joined(await client.responses.create({ ...ask, stream: true }), textDelta), TEXT);
  const text = { format: zodTextFormat(Event, "event") };
  assert.equal((await client.responses.parse({ ...ask, text })).output_parsed.guests, 2);
  assert.equal((await client.responses.stream({ ...ask, text }).finalResponse()).output_parsed.guests, 2);
  const tools = [zodResponsesFunction({ name: "weather", parameters: Weather })];
  assert.equal((await client.responses.parse({ ...ask, tools })).output[0].parsed_arguments.unit, "C");
  assert.equal((await client.responses.stream({ ...ask, tools }).finalResponse()).output[0].parsed_arguments.unit, "C");
  assert.equal((await client.embeddings.create({ model: "text-embedding-3-large", input: prompt })).data[0].embedding.length, 3072);
}

async function vercel(model) {
  for (const generate of [generateText, streamText]) {
    assert.equal(await (await generate({ model, prompt })).text, TEXT);
    assert.equal((await (await generate({ model, prompt, output: Output.object({ schema: Weather }) })).output).unit, "C");
    const cities = [];
    const tools = { weather: tool({ inputSchema: Weather, execute: ({ city }) => cities.push(city) }) };
    const result = await generate({ model, prompt, tools, stopWhen: stepCountIs(5) });
    assert.deepEqual([await result.text, await result.finishReason, cities], [TEXT, "stop", ["moo"]]);
  }
}

async function langChain(chat) {
  assert.equal((await chat.invoke(prompt)).text, TEXT);
  assert.equal(await joined(await chat.stream(prompt), (chunk) => chunk.text), TEXT);
  for (const method of ["jsonSchema", "functionCalling"]) {
    assert.equal((await chat.withStructuredOutput(Event, { method }).invoke(prompt)).guests, 2);
  }
  const weather = langChainTool(() => "sunny", { name: "weather", description: "Gives the weather.", schema: Weather });
  const agent = chat.bindTools([weather]);
  let streamed;
  for await (const chunk of await agent.stream(messages)) streamed = streamed?.concat(chunk) ?? chunk;
  for (const call of [await agent.invoke(messages), streamed]) {
    assert.equal((await agent.invoke([...messages, call, await weather.invoke(call.tool_calls[0])])).text, TEXT);
  }
}

// Each gives a function from a prompt to the text of its answer.
const callers = {
  openai(baseURL, stream) {
    const { responses } = new OpenAI({ baseURL });
    return async (input) => {
      const answer = await responses.create({ model, input, stream });
      return stream ? joined(answer, textDelta) : answer.output_text;
    };
  },
  ai(baseURL, stream) {
    const settings = { model: createOpenAI({ baseURL })(model), onError() {} };
    return async (prompt) => (stream ? joined(streamText({ ...settings, prompt }).textStream) : (await generateText({ ...settings, prompt })).text);
  },
  langchain(baseURL, stream) {
    // It waits a second or two before a retry, and twice that before the next.
    const chat = new ChatOpenAI({ model, maxRetries: 1, configuration: { baseURL } });
    return async (prompt) => (stream ? joined(await chat.stream(prompt), (chunk) => chunk.text) : (await chat.invoke(prompt)).text);
  },
};

async function successes(trial) {
  const ask = callers[trial.client](`${trial.url}/v1`, trial.stream);
  const answers = await Promise.allSettled(trial.prompts.map(ask));
  return answers.filter((answer) => answer.value === TEXT).length;
}

await official(new OpenAI());
await official(new AzureOpenAI({ baseURL: `${process.env.DROVER_URL}/openai`, apiKey: "key", apiVersion: "2025-04-01-preview" }));
for (const provided of [openai(model), openai.chat(model), anthropic("claude-sonnet-4-5")]) await vercel(provided);
assert.equal((await embed({ model: openai.embedding("text-embedding-3-small"), value: prompt })).embedding.length, 1536);
for (const useResponsesApi of [false, true]) await langChain(new ChatOpenAI({ model, useResponsesApi }));
assert.equal((await new OpenAIEmbeddings({ model: "text-embedding-3-small" }).embedDocuments(["a", "b"])).length, 2);
console.log(JSON.stringify(await Promise.all((await json(process.stdin)).map(successes))));
