"""From GPT-5.6, a prompt is written to the cache unasked, at 1.25 times the input rate, on both of OpenAI's APIs."""

from arcbench.core.conversation import Conversation, Json
from arcbench.core.spec import ModelSpec
from arcbench.providers.adapter import Extra
from arcbench.providers.capabilities import capabilities, is_openais

CACHE_OPTIONS = Extra("prompt_cache_options", {"prompt_cache_options": None})


def cache_options(model: ModelSpec, conversation: Conversation) -> Json | None:
    """Once the prompt's start changes on every turn, nothing reads those writes. `explicit` alone makes none."""
    wasted = conversation.truncated and is_openais(model.model) and capabilities(model).bills_cache_writes
    return {"mode": "explicit"} if wasted else None
