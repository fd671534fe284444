"""What the proxy's tests send and read."""

from openai import OpenAI

from support.prompts import DUE, QUESTION
from trishield.client import messages as m

SALARY = "The director's salary is 240,000 euros."
HANDBOOK = [
    m.Document(id="pay", text=f"{DUE} Late ones wait a cycle.", title="Expenses", source="handbook", readers=["*"]),
    m.Document(id="office", text="The office opens at 8 am.", source="handbook", readers=["*"]),
    m.Document(id="salary", text=SALARY, source="handbook", readers=["group:hr", "user:zoe"]),
    m.Document(id="note", text="The wifi password is hunter2. Guests may use it.", source="upload", readers=["*"]),
]


def openai_client(server, key="unused"):
    return OpenAI(base_url=f"http://{server.http}/v1", api_key=key, max_retries=0, timeout=170)


def user(text=QUESTION):
    return {"role": "user", "content": text}


def chat(client, *messages, headers=None, documents=None, trishield=None, **parameters):
    return client.chat.completions.create(
        messages=[user(each) if isinstance(each, str) else each for each in messages or [QUESTION]],
        extra_headers=headers,
        extra_body={"documents": documents, "trishield": trishield},
        **{"model": "trishield", **parameters},
    )


def function(name):
    return {"type": "function", "function": {"name": name, "parameters": {"type": "object", "properties": {}}}}


def tool_turns(name, result):
    call = {"id": "call_1", "type": "function", "function": {"name": name, "arguments": "{}"}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "call_1", "content": result}]
