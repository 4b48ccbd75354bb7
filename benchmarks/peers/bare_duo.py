"""The floor for examples/duo.py: the engine, its pictures, and one bare SDK call for each of its requests."""

import base64
import io

import numpy as np
import openai
from PIL import Image
from plain_loop import SYSTEM, PlainLoop

PLAN_EVERY = 10


def picture(frame: np.ndarray) -> dict[str, str]:
    image, file = Image.fromarray(frame.astype(np.uint8).repeat(8, 0).repeat(8, 1)), io.BytesIO()
    image.putpalette(bytes(range(48)))
    image.save(file, "PNG", compress_level=3)
    return {"type": "input_image", "image_url": "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()}


loop, planned_at = PlainLoop(limit=40_000, frames=1), None
client, plans = openai.OpenAI(base_url=loop.address, api_key="none"), []
while loop.left > 0:
    if planned_at is None or planned_at - loop.left >= PLAN_EVERY:
        planned_at = loop.left
        plans.append({"role": "user", "content": [picture(loop.seen.frame[-1])]})
        advice = client.responses.create(model="gpt-5.6-sol", instructions="You advise.", input=plans).output_text
        plans.append({"role": "assistant", "content": advice})
    loop.answer(client.responses.create(model="gpt-5.6-sol", instructions=SYSTEM, input=loop.messages).output_text)
