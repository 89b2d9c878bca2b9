"""Prefill and decode times of Hugging Face language models, from their configs alone."""

from togsim_llm.config import load_config, model_without_weights
from togsim_llm.server import Server
from togsim_llm.steps import ORDERS, Study

__all__ = ["ORDERS", "Server", "Study", "load_config", "model_without_weights"]
