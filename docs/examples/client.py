"""Asks five questions through OpenAI's SDK, which reads OPENAI_BASE_URL and retries twice."""

import openai

client = openai.OpenAI()
for number in range(5):
    client.chat.completions.create(model="gpt-4.1", messages=[{"role": "user", "content": f"Question {number}"}])
