"""The whole proxy: the sidecar indexes, retrieves, asks the models and checks their answer."""

import asyncio
import os

from trishield.client import AsyncClient
from trishield.client.messages import Document, GenerateRequest, Principal, Status, Verdict

documents = [
    Document(
        id="refund-policy", source="curated", readers=["*"], text="Refunds are accepted within 30 days of purchase."
    ),
    Document(id="forum-post", source="web", readers=["*"], text="Refunds are accepted within 365 days of purchase."),
]


async def main() -> None:
    target = os.getenv("TRISHIELD_SERVER", "127.0.0.1:50051")
    async with AsyncClient(target, key=os.getenv("TRISHIELD_KEY"), tenant="example") as client:
        for result in (await client.index(documents)).results:
            print(result.document_id, Verdict.Name(result.verdict))

        question = GenerateRequest(principal=Principal(user="ann"), query="Within how many days are refunds accepted?")
        async for event in client.generate_stream(question):
            if event.HasField("progress"):
                print("...", event.progress.stage, event.progress.step)
                continue
            answer = event.result.answer
            print(f"{Status.Name(answer.status)}: {answer.text or answer.reason}")
            for citation in answer.citations:
                print(f"[{citation.document_id}] {citation.quote}")


asyncio.run(main())
