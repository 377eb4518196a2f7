"""The usual first programs of Python's openai and anthropic, configured by the environment alone.

It then reads trials as JSON on stdin, and prints how many calls of each succeeded.
"""

import datetime
import json
import os
import sys
from typing import Literal, Optional

import anthropic
import openai
import tenacity
from pydantic import BaseModel, Field

TEXT = "moo " * 5
QUESTION = [{"role": "user", "content": "What is the weather in Paris?"}]
CLAUDE = {"model": "claude-sonnet-4-5", "max_tokens": 1024}


class Weather(BaseModel):
    city: str
    unit: Literal["C", "F"]


class Event(BaseModel):
    name: str = Field(min_length=5)
    day: datetime.date
    guests: int = Field(ge=2, le=9)
    forecasts: list[Weather]
    next: Optional["Event"]


def chat(client):
    ask = {"model": "gpt-4.1", "messages": QUESTION}
    assert client.chat.completions.create(**ask).choices[0].message.content == TEXT
    assert "".join(c.choices[0].delta.content or "" for c in client.chat.completions.create(**ask, stream=True)) == TEXT
    assert len(client.chat.completions.create(**ask, n=3).choices) == 3
    assert client.chat.completions.create(**ask, max_tokens=2).choices[0].finish_reason == "length"
    assert client.chat.completions.parse(**ask, response_format=Event).choices[0].message.parsed.guests == 2
    with client.chat.completions.stream(**ask, response_format=Event) as stream:
        assert stream.get_final_completion().choices[0].message.parsed.forecasts[0].unit == "C"

    tools = [openai.pydantic_function_tool(Weather)]
    with client.chat.completions.stream(**ask, tools=tools) as stream:
        assert stream.get_final_completion().choices[0].message.tool_calls[0].function.parsed_arguments.unit == "C"
    message = client.chat.completions.create(**ask, tools=tools).choices[0].message
    Weather.model_validate_json(message.tool_calls[0].function.arguments)
    history = [*QUESTION, message, {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "sunny"}]
    assert client.chat.completions.create(model="gpt-4.1", messages=history, tools=tools).choices[0].message.content == TEXT


def responses(client):
    ask = {"model": "gpt-4.1", "input": QUESTION}
    assert client.responses.create(model="gpt-4.1", input="Tell me a story.").output_text == TEXT
    assert "".join(e.delta for e in client.responses.create(**ask, stream=True) if e.type == "response.output_text.delta") == TEXT
    assert client.responses.create(**ask, max_output_tokens=2).incomplete_details.reason == "max_output_tokens"
    assert client.responses.parse(**ask, text_format=Event).output_parsed.guests == 2
    with client.responses.stream(**ask, text_format=Event) as stream:
        assert stream.get_final_response().output_parsed.guests == 2

    tools = [{"type": "function", "name": "weather", "parameters": Weather.model_json_schema()}]
    with client.responses.stream(**ask, tools=tools) as stream:
        Weather.model_validate_json(stream.get_final_response().output[0].arguments)
    first = client.responses.create(**ask, tools=tools)
    result = {"type": "function_call_output", "call_id": first.output[0].call_id, "output": "sunny"}
    assert client.responses.create(model="gpt-4.1", input=[*QUESTION, *first.output, result], tools=tools).output_text == TEXT
    assert client.responses.create(model="gpt-4.1", input=[result], previous_response_id=first.id, tools=tools).output_text == TEXT


def other_routes(client):
    assert len(client.embeddings.create(model="text-embedding-3-small", input="hello").data[0].embedding) == 1536
    assert client.responses.input_tokens.count(model="gpt-4.1", input="hello").input_tokens > 0
    assert client.models.retrieve("gpt-4.1").id == "gpt-4.1"


def messages(client):
    assert client.messages.create(**CLAUDE, messages=QUESTION).content[0].text == TEXT
    with client.messages.stream(**CLAUDE, messages=QUESTION) as stream:
        assert "".join(stream.text_stream) == TEXT
    assert client.messages.parse(**CLAUDE, messages=QUESTION, output_format=Weather).parsed_output.unit == "C"
    with client.messages.stream(**CLAUDE, messages=QUESTION, output_format=Weather) as stream:
        assert stream.get_final_message().parsed_output.unit == "C"
    assert client.messages.count_tokens(model=CLAUDE["model"], messages=QUESTION).input_tokens > 0
    assert client.models.retrieve(CLAUDE["model"]).id == CLAUDE["model"]

    tools = [{"name": "weather", "input_schema": Weather.model_json_schema()}]
    with client.messages.stream(**CLAUDE, messages=QUESTION, tools=tools) as stream:
        Weather.model_validate(stream.get_final_message().content[0].input)
    cities = []

    @anthropic.beta_tool
    def weather(city: str) -> str:
        """Gives the weather in a city."""
        cities.append(city)
        return "sunny"

    assert client.beta.messages.tool_runner(**CLAUDE, messages=QUESTION, tools=[weather]).until_done().content[0].text == TEXT
    assert cities == ["moo"]


def caller(trial):
    """Returns a function from a prompt to the text of its answer."""
    stream = trial["stream"]
    if trial["client"] == "anthropic":
        create = anthropic.Anthropic(base_url=trial["url"]).messages.create

        def ask(prompt):
            answer = create(**CLAUDE, messages=[{"role": "user", "content": prompt}], stream=stream)
            return "".join(e.delta.text for e in answer if e.type == "content_block_delta") if stream else answer.content[0].text

        return ask
    create = openai.OpenAI(base_url=trial["url"] + "/v1").responses.create

    def ask(prompt):
        answer = create(model="gpt-4.1", input=prompt, stream=stream)
        return "".join(e.delta for e in answer if e.type == "response.output_text.delta") if stream else answer.output_text

    if trial["client"] == "tenacity":
        return tenacity.retry(stop=tenacity.stop_after_attempt(2), reraise=True)(ask)
    return ask


def successes(trial):
    ask, count = caller(trial), 0
    for prompt in trial["prompts"]:
        try:
            count += ask(prompt) == TEXT
        except (openai.APIError, anthropic.APIError):
            pass
    return count


azure = openai.AzureOpenAI(azure_endpoint=os.environ["DROVER_URL"], api_key="key", api_version="2025-04-01-preview")
for client in openai.OpenAI(), azure:
    chat(client)
    responses(client)
    other_routes(client)
# A strict client checks every response against the types of its SDK.
strict = openai.OpenAI(_strict_response_validation=True)
chat(strict)
responses(strict)
messages(anthropic.Anthropic())
messages(anthropic.Anthropic(_strict_response_validation=True))
print(json.dumps([successes(trial) for trial in json.load(sys.stdin)]))
